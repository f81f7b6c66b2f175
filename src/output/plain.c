#include "output/plain.h"

#include "base/clock.h"
#include "frame/breakdown.h"
#include "table/topdown_tree.h"
#include "table/wait_lines.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

/* More events than this, as a wildcard gives, go down the page. No preset has so many. */
#define MEMBERS_ACROSS_MAX 24
#define ERRORS_TOLD_MAX 12
#define TREE_WIDTH 80
#define DETAILS_WIDTH 1000

void plain_put_line(FILE *out, struct line *line)
{
	while (line->length && line->text[line->length - 1] == ' ')
		line->length--;
	fprintf(out, "%.*s\n", (int)line->length, line_text(line));
	line_clear(line);
}

void plain_put_coloured(FILE *out, struct line *line)
{
	static const char *const colours[STYLE_COUNT] = {
		[STYLE_GOOD] = "32", [STYLE_WARN] = "33", [STYLE_BAD] = "31"
	};
	const char *unwanted = getenv("NO_COLOR");
	size_t start = 0;

	if (!isatty(fileno(out)) || (unwanted && *unwanted)) {
		plain_put_line(out, line);
		return;
	}
	vec_each(span, &line->spans) {
		if (colours[span->style])
			fprintf(out, "\033[%sm%.*s\033[m", colours[span->style], (int)(span->end - start),
			        line->text + start);
		else
			fprintf(out, "%.*s", (int)(span->end - start), line->text + start);
		start = span->end;
	}
	putc('\n', out);
	line_clear(line);
}

/* Tells one table from the next, and a rate from a count. A profile has a title of its own. */
static void add_title(struct line *line, const struct report *report, bool totals)
{
	line_addf(line, STYLE_PLAIN, "grouptop  %s  %.3fs at %.3fs  %s  %s", report->layout->scope,
	          (double)report->interval_ns / NS_PER_SECOND, (double)report->frame->time_ns / NS_PER_SECOND,
	          totals ? "totals" : "per second", table_source_words(report->frame));
	/* A folder's time from the start changes as its oldest files go. */
	if (report->frame->boot)
		line_addf(line, STYLE_PLAIN, "  %s", number_date(report->frame->wall_ns).text);
}

static void print_across(FILE *out, const struct table *table, struct line *line)
{
	table_group_line(table, line);
	plain_put_line(out, line);
	table_member_line(table, line);
	plain_put_line(out, line);
	vec_each(entry, &table->entries) {
		table_row_line(table, entry, 0, line);
		plain_put_line(out, line);
	}
}

static void print_down(FILE *out, const struct table *table, struct line *line)
{
	table_list_header(table, line);
	plain_put_line(out, line);
	vec_each(entry, &table->entries) {
		/* Where nothing is put on tasks, "(other)" would only repeat the total. */
		if (entry->row->key.kind == ROW_OTHER && table->entries.n == 2)
			continue;
		vec_each(column, &table->columns)
			if (table_list_line(table, entry, column, line))
				plain_put_line(out, line);
	}
}

static void print_tree(FILE *out, const struct table *table, const struct row *row, const topdown_nodes *nodes,
                       struct line *line)
{
	struct table_options options = table->options;
	strings paths[TYPES_MAX] = { 0 };
	char *title = row_title(row);

	options.width = TREE_WIDTH;
	for (int type = 0; type < table->report->layout->n_types; type++)
		topdown_follow(&paths[type], table->report, row, type);

	struct topdown_sheet sheet = topdown_sheet_new(table->report, row, &options, paths);

	putc('\n', out);
	topdown_sheet_header(&sheet, title, line);
	plain_put_line(out, line);
	vec_each(node, nodes) {
		topdown_sheet_node(&sheet, node, line);
		line_add(line, STYLE_PLAIN, node->metric->name);
		plain_put_line(out, line);
	}
	for (int type = 0; type < TYPES_MAX; type++)
		strings_free(&paths[type]);
	free(title);
}

/* A lone row would only repeat the total. */
static void print_trees(FILE *out, const struct table *table, const topdown_nodes *nodes, struct line *line)
{
	vec_each(entry, &table->entries)
		if (entry->row->key.kind != ROW_TOTAL || table->entries.n != 2 || table->report->sorted_by)
			print_tree(out, table, entry->row, nodes, line);
}

/* Whether the trees say all that was asked for. */
static bool has_only_tree(const struct report *report)
{
	vec_each(group, &report->layout->groups)
		if (group->origin != GROUP_OF_METRICS)
			return false;
	vec_each(metric, report->metrics)
		if (!metric->exprs.at->def.level)
			return false;
	return true;
}

static void print_syscalls(FILE *out, const struct report *report, struct line *line)
{
	breakdowns calls = breakdown_of_row(report, &report->total, BREAKDOWN_SYSCALL);

	if (calls.n)
		fprintf(out, "\n%12s %7s  %s\n", "CALLS", "TIME", "SYSTEM CALL, of all rows in the whole interval");
	vec_each(call, &calls) {
		line_addf(line, STYLE_PLAIN, "%12" PRIu64 " %7s  %s", call->count,
		          wait_lines_call_time(report, call, 1).text, call->name);
		plain_put_line(out, line);
	}
	vec_free(&calls);
}

/* A lone row would only repeat the total. */
static void print_details(FILE *out, const struct table *table, struct line *line)
{
	vec_each(entry, &table->entries) {
		char *title = row_title(entry->row);
		lines text = { 0 };

		if (entry->row->key.kind != ROW_TOTAL || table->entries.n != 2)
			wait_lines_add(&text, table->report, entry->row, &table->options.format, DETAILS_WIDTH);
		if (text.n) {
			putc('\n', out);
			line_add(line, STYLE_PLAIN, title);
			plain_put_line(out, line);
		}
		vec_each(each, &text)
			plain_put_line(out, each);
		lines_free(&text);
		free(title);
	}
}

char *plain_describe_errors(const struct report *report)
{
	const struct cell_format format = { .glyphs = glyphs_for_locale() };
	bool of_metrics = report->layout->groups.n && report->layout->groups.at->origin == GROUP_OF_METRICS;
	char *text = NULL;

	for (int i = 0, n = 0; i < (int)(of_metrics ? report->metrics->n : report->layout->members.n); i++) {
		struct column_id column = { of_metrics ? COLUMN_METRIC : COLUMN_MEMBER, i, TYPE_ALL };
		struct metric_error error = cell_error(report, &report->total, column, &format);

		if (!isfinite(error.error) && !error.evidence)
			continue;
		if (n++ == ERRORS_TOLD_MAX) {
			mem_append(&text, "; --format json has the rest");
			break;
		}
		mem_append(&text, "%s%s",
		           text ? ", " : "the total's errors, 19 times in 20: ", table_column_name(report, column));
		if (isfinite(error.error))
			mem_append(&text, " %s%s", format.glyphs->plus_minus, number_error(error.error).text);
		if (error.evidence)
			mem_append(&text, " (%s)", evidence_meaning(error.evidence));
	}
	return text;
}

void plain_print(FILE *out, const struct report *report, const struct plain_options *options)
{
	struct table_options wanted = {
		.format = { .glyphs = glyphs_for_locale(),
		            .totals = options->totals,
		            .exact = options->totals,
		            .shares = report->view == VIEW_SYMBOL,
		            .estimates = options->estimates },
		.width = TABLE_ANY_WIDTH,
		.tree = report->view == VIEW_CGROUP && !report->sorted_by,
		/* An idle CPU is still worth its line. */
		.busy_only = !view_is_of_cpus(report->view),
	};
	struct table table;
	struct line line = { 0 };

	table_options_set_hybrid(&wanted, report->layout, options->hybrid);
	table_build(&table, report, &wanted);
	vec_each(column, &table.columns)
		if (report->sorted_by && !wanted.sort.column.kind &&
		    strcmp(table_column_name(report, column->id), report->sorted_by) == 0)
			wanted.sort.column = (struct column_id){ column->id.kind, column->id.index, TYPE_ALL };
	if (wanted.sort.column.kind) {
		table_free(&table);
		table_build(&table, report, &wanted);
	}
	if (options->rows_max)
		table.entries.n = MIN(table.entries.n, options->rows_max + 1);
	if (report->frame) {
		add_title(&line, report, options->totals);
		plain_put_line(out, &line);
	}

	topdown_nodes nodes = topdown_list(report->metrics, options->td_level, NULL);

	if (!options->td_level || !nodes.n || !has_only_tree(report))
		(report->frame && report->layout->members.n > MEMBERS_ACROSS_MAX ? print_down
		                                                                 : print_across)(out, &table, &line);
	if (options->td_level && nodes.n)
		print_trees(out, &table, &nodes, &line);
	vec_free(&nodes);
	if (options->details)
		print_details(out, &table, &line);
	else if (report->frame)
		print_syscalls(out, report, &line);
	line_free(&line);
	table_free(&table);
}
