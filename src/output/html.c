/* The page. Its head says when the run ended, so the rest waits in memory. */
#include "output/html.h"

#include "base/builtin.h"
#include "base/clock.h"
#include "base/command_line.h"
#include "base/text.h"
#include "output/findings.h"
#include "output/html_parts.h"
#include "output/plain.h"
#include "output/ranking.h"
#include "table/sheet_bands.h"
#include "table/topdown_tree.h"
#include "table/wait_lines.h"

#define ROWS_SHOWN 250
#define ROWS_DESCRIBED 4 /* beside the total, in trees and waits */
#define TEXT_WIDTH 110

struct buffer {
	FILE *out;
	char *text;
	size_t size;
};

struct html {
	struct html_options options;
	struct charts charts;
	struct buffer findings, profiles, counts;
	struct frame *last; /* the latest sum */
	uint64_t start_wall_ns;
};

static void buffer_open(struct buffer *buffer)
{
	buffer->out = open_memstream(&buffer->text, &buffer->size);
	if (!buffer->out)
		abort();
}

static void buffer_put(FILE *out, const struct buffer *buffer)
{
	fflush(buffer->out);
	fputs(buffer->text, out);
}

static void buffer_close(struct buffer *buffer)
{
	fclose(buffer->out);
	free(buffer->text);
}

struct html *html_new(struct html_options options)
{
	struct html *html = mem_alloc(1, sizeof(*html));

	html->options = options;
	buffer_open(&html->findings);
	buffer_open(&html->profiles);
	buffer_open(&html->counts);
	return html;
}

void html_add_interval(struct html *html, const struct report *report)
{
	html->start_wall_ns = html->start_wall_ns ?: since(report->frame->wall_ns, report->interval_ns);
	charts_add(&html->charts, report, html->options.hybrid, html->options.sort);
}

static void add_tree(lines *text, const struct table *table, const struct row *row, const topdown_nodes *nodes)
{
	struct table_options options = table->options;
	strings paths[TYPES_MAX] = { 0 };
	char *title = row_title(row);

	options.width = TEXT_WIDTH;
	for (int type = 0; type < table->report->layout->n_types; type++)
		topdown_follow(&paths[type], table->report, row, type);

	struct topdown_sheet sheet = topdown_sheet_new(table->report, row, &options, paths);

	topdown_sheet_header(&sheet, title, vec_push(text));
	vec_each(node, nodes)
		topdown_sheet_node(&sheet, node, vec_push(text));
	for (int type = 0; type < TYPES_MAX; type++)
		strings_free(&paths[type]);
	free(title);
}

/* A lone row would only repeat the total. */
static size_t count_described(const struct table *table)
{
	return table->entries.n == 2 ? 1 : MIN(table->entries.n, ROWS_DESCRIBED + 1);
}

static void put_trees(FILE *out, const struct table *table)
{
	topdown_nodes nodes = topdown_list(table->report->metrics, TOPDOWN_LEVELS_MAX, NULL);

	fputs(nodes.n ? "<h2>Top-down</h2>\n" : "", out);
	for (size_t i = 0; nodes.n && i < count_described(table); i++) {
		lines text = { 0 };

		add_tree(&text, table, table->entries.at[i].row, &nodes);
		html_put_lines(out, &text);
	}
	vec_free(&nodes);
}

static void put_waits(FILE *out, const struct table *table)
{
	for (size_t i = 0; i < count_described(table); i++) {
		const struct row *row = table->entries.at[i].row;
		char *title = row_title(row);
		lines text = { 0 };

		wait_lines_add(&text, table->report, row, &table->options.format, TEXT_WIDTH);
		if (text.n) {
			fputs(i ? "" : "<h2>Waits</h2>\n", out);
			html_put_element(out, "h3", title);
			html_put_lines(out, &text);
		}
		free(title);
	}
}

/* The rows borrow their new texts from the list. */
static void cut_command_lines(struct report *report, strings *briefs)
{
	vec_each(row, &report->rows)
		if (row->command)
			row->command = *vec_push(briefs) = command_line_brief(row->command);
}

void html_add_findings(struct html *html, const struct findings_output *findings, const struct report *report)
{
	const struct findings *all = findings->findings;
	FILE *out = html->findings.out;

	fprintf(out, "<h2>Findings%s%s</h2>\n", html->last ? " from " : "",
	        html->last ? number_date(since(report->frame->wall_ns, report->interval_ns)).text : "");
	fputs(all->list.n ? "<ol class=\"findings\">\n" : "<p>No finding.</p>\n", out);
	for (size_t i = 0; i < MIN(all->list.n, FINDINGS_PRINTED); i++) {
		char *next = findings_next_command(findings, report, &all->list.at[i]);

		fputs("<li>", out);
		html_put_element(out, "p", all->list.at[i].text);
		html_put_element(out, "code class=\"dim\"", next);
		free(next);
	}
	fputs(all->list.n ? "</ol>\n" : "", out);
	if (all->unexamined) {
		fputs("<p class=\"dim\">Not looked at: ", out);
		text_put_html(out, all->unexamined);
		fputs(".</p>\n", out);
	}
}

/* It drops and orders rows, which borrow their command lines from `briefs`. */
static void build_table(const struct html *html, struct table *table, struct report *report, strings *briefs)
{
	struct table_options options = html_table_options(report->layout, html->options.hybrid);

	if (!html->options.command_lines)
		cut_command_lines(report, briefs);
	options.sort.column = ranking_column(report, html->options.sort);
	if (!options.sort.column.kind)
		options.sort.column = ranking_default(report);
	options.sort.column.type = TYPE_ALL;
	ranking_apply(report, html->options.sort, 0);
	table_build(table, report, &options);
}

void html_add_totals(struct html *html, struct report *report)
{
	struct report *folded =
		report_build(report->frame, report->metrics, &(struct query){ .view = report->view, .fold = true });
	bool has_folds = folded->rows.n < report->rows.n;
	char *errors = plain_describe_errors(report);
	size_t rows_max = html->options.top ?: ROWS_SHOWN;
	FILE *out = html->counts.out;
	strings briefs = { 0 };
	struct table table, each;

	if (html->last)
		fprintf(out, "<h1>From %s, %s</h1>\n",
		        number_date(since(report->frame->wall_ns, report->interval_ns)).text,
		        html->last->boot != report->frame->boot ? "after a reboot"
		                                                : "with other groups or another scope");
	frame_unref(html->last);
	html->last = frame_ref(report->frame);
	build_table(html, &table, folded, &briefs);
	build_table(html, &each, report, &briefs);
	html_put_notices(out, &report->frame->notices);
	charts_put(out, &html->charts, folded);
	charts_free(&html->charts);
	fprintf(out, "<h2>Totals of %s, by %s</h2>\n", number_time((double)report->interval_ns).text,
	        view_name(report->view));
	html_put_table(out, &table, rows_max);
	if (has_folds) {
		fprintf(out, "<details><summary>Each %s by itself</summary>\n", view_name(report->view));
		html_put_table(out, &each, rows_max);
		fputs("</details>\n", out);
	}
	if (errors)
		html_put_element(out, "p class=\"estimate\"", errors);
	put_trees(out, &table);
	put_waits(out, &table);
	table_free(&table);
	table_free(&each);
	report_free(folded);
	strings_free(&briefs);
	free(errors);
}

void html_add_profile(struct html *html, struct profiler *profiler, int member)
{
	html_put_profile(html->profiles.out, profiler, member, html->options.hybrid);
}

static void put_fact(FILE *out, const char *label, const char *tag, const char *text)
{
	if (!text || !*text)
		return;
	fprintf(out, "<dt>%s<dd>", label);
	html_put_element(out, tag, text);
	putc('\n', out);
}

static void put_machine(FILE *out, const struct frame *frame)
{
	const struct layout *layout = frame->layout;
	char *cpus = NULL;

	for (int type = 0; type < layout->n_types; type++) {
		size_t n = 0;

		vec_each(cpu, &frame->cpus)
			n += cpu->place.type == type;
		mem_append(&cpus, "%s%zu%s%s", type ? " + " : "", n, layout->n_types > 1 ? " " : "",
		           layout->n_types > 1 ? layout->types[type] : "");
	}
	mem_append(&cpus, "%s%s%s", *layout->model ? ": " : "", layout->model,
	           layout->lacks_pmu ? ", with no PMU" : "");
	put_fact(out, "Host", "span", layout->host);
	put_fact(out, "CPUs", "span", cpus);
	free(cpus);
}

static void put_marks(FILE *out)
{
	fputs("<h2>Marks</h2>\n<dl>", out);
	for (enum count_state state = COUNT_IDLE; state <= COUNT_DENIED; state++) {
		if (state == COUNT_COUNTED)
			continue;
		html_put_element(out, "dt", cell_mark(state, &glyphs_unicode));
		html_put_element(out, "dd", count_state_meaning(state));
	}
	fputs("<dt>?<dd>an estimate with too little evidence, or a value that is not known\n"
	      "<dt>!<dd>a formula whose inputs come from different groups\n"
	      "<dt>MUX<dd>share of its time that the group held counters</dl>\n",
	      out);
}

static void put_head(FILE *out, const char *title)
{
	fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
	      "'unsafe-inline'\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	      "<meta name=\"generator\" content=\"grouptop " VERSION "\">\n",
	      out);
	html_put_element(out, "title", title);
	fprintf(out, "\n<style>\n%s</style></head>\n<body>", builtin_find("output/report.css")->data);
	html_put_element(out, "h1", title);
}

void html_print(struct html *html, FILE *out, const char *recorded_by, const char *made_by, const notices *remarks)
{
	const struct frame *frame = html->last;

	if (!frame)
		return;

	char *title = mem_printf("grouptop: %s on %s", frame->layout->scope, frame->layout->host);
	char *times = frame->wall_ns ? mem_printf("%s to %s, counted %s", number_date(html->start_wall_ns).text,
	                                          number_date(frame->wall_ns).text, table_source_words(frame))
	                             : NULL;

	put_head(out, title);
	fputs("\n<dl>", out);
	put_machine(out, frame);
	put_fact(out, "Time", "span", times);
	if (html->options.command_lines) {
		put_fact(out, "Recorded by", "code", recorded_by);
		put_fact(out, "Command line", "code", made_by);
	}
	fputs("</dl>\n", out);
	html_put_notices(out, remarks);
	buffer_put(out, &html->findings);
	buffer_put(out, &html->profiles);
	buffer_put(out, &html->counts);
	put_marks(out);
	fputs("</body></html>\n", out);
	free(times);
	free(title);
}

void html_print_diff(FILE *out, const struct diff *diff, const struct sheet *sheet)
{
	struct sheet_bands bands = sheet_bands_new(*sheet, 0, 0);
	struct line title = { 0 };
	lines table = { 0 };

	sheet->add_title(sheet, &title);
	put_head(out, line_text(&title));
	html_put_notices(out, sheet->notices);
	html_put_change(out, diff);
	sheet_bands_labels(&bands, vec_push(&table));
	sheet_bands_header(&bands, vec_push(&table));
	for (size_t subject = 0; subject < MIN(sheet->n_subjects, ROWS_SHOWN); subject++)
		sheet_bands_subject(&bands, subject, vec_push(&table));
	html_put_lines(out, &table);
	if (sheet->conclusion)
		html_put_element(out, "p", sheet->conclusion);
	put_marks(out);
	fputs("</body></html>\n", out);
	line_free(&title);
}

void html_free(struct html *html)
{
	if (!html)
		return;
	buffer_close(&html->findings);
	buffer_close(&html->profiles);
	buffer_close(&html->counts);
	charts_free(&html->charts);
	frame_unref(html->last);
	free(html);
}
