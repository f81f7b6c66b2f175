/* The details pane: all that is known of the selected row, in words and whole numbers. */
#include "table/wait_lines.h"
#include "ui/views/bars.h"

#include <inttypes.h>
#include <math.h>

#define LABEL_WIDTH_MAX 28
#define VALUE_WIDTH 8

struct sheet {
	struct ui *ui;
	const struct report *report;
	const struct row *row;
	int label_width;
	lines text;
};

static struct line *add_label(struct sheet *sheet, const char *label)
{
	struct line *line = vec_push(&sheet->text);

	line_add(line, STYLE_PLAIN, "  ");
	line_add_field(line, STYLE_PLAIN, label, sheet->label_width, ALIGN_LEFT, sheet->ui->glyphs);
	return line;
}

/* From zero to the highest value in sight, the oldest on the left. */
static void add_sparkline(const struct sheet *sheet, struct column_id column, struct line *line)
{
	const struct history *history = &sheet->ui->counts.details.history;
	size_t n = MIN(history->samples.n, (size_t)MAX(sheet->ui->terminal.width - line->width, 0));
	double highest = 0;

	for (size_t back = 0; back < n; back++)
		highest = fmax(highest, history_value(history, sheet->report->layout, column, back));
	for (size_t back = n; back-- > 0;) {
		double value = history_value(history, sheet->report->layout, column, back);

		line_add(line, STYLE_GOOD,
		         isnan(value) ? " " : glyphs_level(sheet->ui->glyphs, highest > 0 ? value / highest : 0));
	}
}

/* "± 2.1%", and why that is a guess. */
static void add_error(const struct sheet *sheet, struct column_id column, struct line *line)
{
	struct metric_error error =
		cell_error(sheet->report, sheet->row, column, &sheet->ui->counts.pane.table.options.format);

	if (isfinite(error.error))
		line_addf(line, STYLE_ESTIMATE, "%s%s  ", sheet->ui->glyphs->plus_minus,
		          number_error(error.error).text);
	if (error.evidence)
		line_addf(line, STYLE_WARN, "%s  ", evidence_meaning(error.evidence));
}

static void add_trend(struct sheet *sheet, const char *label, struct column_id column)
{
	struct line *line = add_label(sheet, label);
	bool is_rate = column.kind == COLUMN_MEMBER && !ui_shows_totals(sheet->ui) &&
	               member_has_rate(&sheet->report->layout->members.at[column.index]);
	struct cell cell = cell_text(sheet->report, sheet->row, column, &sheet->ui->counts.pane.table.options.format,
	                             VALUE_WIDTH - 1);

	line_add_field(line, cell.style, cell.shown.text, VALUE_WIDTH, ALIGN_RIGHT, sheet->ui->glyphs);
	line_add(line, STYLE_DIM, is_rate && strpbrk(cell.shown.text, "0123456789") ? "/s  " : "    ");
	add_error(sheet, column, line);
	add_sparkline(sheet, column, line);
}

static void add_count(struct sheet *sheet, int index, int type, enum count_state group_state)
{
	const struct count *count = report_count(sheet->report, sheet->row, index, type);
	struct line *line = add_label(sheet, sheet->report->layout->members.at[index].name);

	if (count_has_value(count->state))
		line_addf(line, STYLE_PLAIN, "  raw %-14" PRIu64 " scaled %-14" PRIu64, count->raw, count->value);
	if (count_has_error(count))
		line_addf(line, STYLE_ESTIMATE, "%s%" PRIu64, sheet->ui->glyphs->plus_minus, count->error);
	if (count->state != group_state)
		line_addf(line, STYLE_WARN, "  %s: %s", count_state_name(count->state),
		          count_state_meaning(count->state));
}

/* Raw times that repeat the shares wait until raw counts are asked for. */
static bool shows_member(const struct sheet *sheet, int member)
{
	const struct config *config = &sheet->ui->config;

	return config->raw || !member_repeats_share(sheet->report, member) ||
	       strings_has(&config->shown, sheet->report->layout->members.at[member].name) ||
	       sheet->report->layout->groups.at[layout_group_of(sheet->report->layout, member)].origin == GROUP_TYPED;
}

static void add_instance(struct sheet *sheet, int group, int type)
{
	const struct layout *layout = sheet->report->layout;
	const struct layout_group *members = &layout->groups.at[group];
	const struct coverage *coverage = report_coverage(sheet->report, sheet->row, group, type);
	struct line *line = vec_push(&sheet->text);

	line_addf(line, STYLE_ACCENT, " %s%s", type >= 0 ? layout->types[type] : "", type >= 0 ? "  " : "");
	if (coverage->time.enabled && !layout->lacks_times)
		line_addf(line, STYLE_PLAIN, "enabled %s  running %s  ",
		          number_time((double)coverage->time.enabled).text,
		          number_time((double)coverage->time.running).text);

	const char *whole = layout->lacks_times ? "the sum of its samples" : count_state_meaning(COUNT_COUNTED);
	char *words = coverage->state == COUNT_COUNTED ? mem_strdup(whole)
	                                               : mem_printf("%s: %s", count_state_name(coverage->state),
	                                                            count_state_meaning(coverage->state));
	enum style style = coverage->state <= COUNT_COUNTED ? STYLE_DIM : STYLE_WARN;

	if (line->width + (int)strlen(words) > sheet->ui->terminal.width)
		line_add(line = vec_push(&sheet->text), style, "  ");
	line_add(line, style, words);
	free(words);
	for (int i = 0; i < members->n_members; i++) {
		enum count_state state = report_count(sheet->report, sheet->row, members->first + i, type)->state;

		if (shows_member(sheet, members->first + i) &&
		    (state != coverage->state || (state >= COUNT_COUNTED && count_has_value(state))))
			add_count(sheet, members->first + i, type, coverage->state);
	}
}

static void add_group(struct sheet *sheet, int group)
{
	const struct layout *layout = sheet->report->layout;
	const struct layout_group *members = &layout->groups.at[group];
	const metrics *bound = sheet->report->metrics;

	line_add(vec_push(&sheet->text), STYLE_STRONG, members->name);
	for (int i = members->first; i < members->first + members->n_members; i++) {
		if (!shows_member(sheet, i))
			continue;
		add_trend(sheet, layout->members.at[i].name, (struct column_id){ COLUMN_MEMBER, i, TYPE_ALL });
		if (layout->members.at[i].meaning)
			line_addf(vec_push(&sheet->text), STYLE_DIM, "    %s", layout->members.at[i].meaning);
	}
	for (size_t i = 0; i < bound->n; i++)
		if (bound->at[i].group == group)
			add_trend(sheet, bound->at[i].is_time_share ? bound->at[i].name : bound->at[i].title,
			          (struct column_id){ COLUMN_METRIC, (int)i, TYPE_ALL });
	if (members->kind != GROUP_CORE || layout->n_types == 1)
		add_instance(sheet, group, TYPE_ALL);
	else
		for (int type = 0; type < layout->n_types; type++)
			add_instance(sheet, group, type);
}

static void add_residency(struct sheet *sheet)
{
	const struct layout *layout = sheet->report->layout;
	const struct row *row = sheet->row;

	if (layout->lacks_times)
		return;

	char *text = mem_printf("  ran %s in %s", row->cpu_ns ? number_time((double)row->cpu_ns).text : "not at all",
	                        number_time((double)sheet->report->interval_ns).text);

	for (int type = 0; layout->n_types > 1 && row->cpu_ns && type < layout->n_types; type++)
		mem_append(&text, "%s %s on %s (%d%%)", type ? "," : ":", number_time((double)row->type_ns[type]).text,
		           layout->types[type], number_share((double)row->type_ns[type] / (double)row->cpu_ns));
	if (row_was_throttled(row))
		mem_append(&text, "; throttled %s", number_time((double)row->throttled_ns).text);
	lines_wrap(&sheet->text, STYLE_PLAIN, text, sheet->ui->terminal.width, 4);
	free(text);
}

static void add_process(struct sheet *sheet)
{
	const struct row *row = sheet->row;
	char *text = NULL;

	if (row->user && *row->user)
		mem_append(&text, "  run by %s", row->user);
	if (*row->state)
		mem_append(&text, "  state %s", row->state);
	if (row->fields[TASK_FIELD_RSS])
		mem_append(&text, "  RSS %s", number_bytes((double)row->fields[TASK_FIELD_RSS]).text);
	if (row->cgroup && row->cgroup->path[1])
		mem_append(&text, "  in %s", row->cgroup->name ?: row->cgroup->path);
	if (text)
		line_add(vec_push(&sheet->text), STYLE_DIM, text);
	free(text);
}

/* It may be long, so it comes after what the pane is opened for. */
static void add_command(struct sheet *sheet)
{
	char *text = sheet->row->command ? mem_printf("  %s", sheet->row->command) : NULL;

	if (text)
		lines_wrap(&sheet->text, STYLE_DIM, text, sheet->ui->terminal.width, 4);
	free(text);
}

static void add_heading(const struct sheet *sheet, struct line *line)
{
	const struct ui *ui = sheet->ui;
	const struct row *row = sheet->row;
	char *title = row_title(row);

	line_addf(line, STYLE_DIM, "%s%s ", ui->glyphs->rule, ui->glyphs->rule);
	line_add(line, STYLE_STRONG, title);
	free(title);
	if (row->key.view == VIEW_THREAD && row->pid)
		line_addf(line, STYLE_PLAIN, ", of process %d", row->pid);
	if (row->inner_id)
		line_addf(line, STYLE_PLAIN, ", inner id %d", row->inner_id);
	if (view_is_of_cpus(row->key.view) && row->detail)
		line_addf(line, STYLE_PLAIN, ", CPUs %s", row->detail);
	line_add(line, STYLE_PLAIN, row->exited ? ", exited " : " ");
	if (counts_waited_for(ui)) {
		line_addf(line, STYLE_DIM, "%s ", ui->glyphs->rule);
		ui_add_key_hint(ui, line, "open", "go to ");
		line_addf(line, STYLE_PLAIN, "%s ", counts_waited_for(ui)->name);
	}
	if (ui->counts.details.n_positions > 1) {
		bool more = ui->counts.details.top + 1 < ui->counts.details.n_positions;

		line_addf(line, STYLE_DIM, "%s ", ui->glyphs->rule);
		ui_add_key_hint(ui, line, more ? "page-down" : "page-up", "more ");
	}
	ui_add_rule(ui, line);
}

int details_draw(struct ui *ui, int end, int room)
{
	struct sheet sheet = {
		ui, ui->counts.pane.report, pane_entry(&ui->counts.pane)->row, (int)strlen("CPU%"), { 0 }
	};

	if (room < 2)
		return 0;
	history_update(&ui->counts.details.history, ui->monitor, sheet.report, &ui->counts.query, sheet.row->key,
	               ui->config.raw);
	vec_each(member, &sheet.report->layout->members)
		sheet.label_width = MAX(sheet.label_width, (int)strlen(member->name));
	vec_each(metric, sheet.report->metrics)
		sheet.label_width =
			MAX(sheet.label_width, (int)strlen(metric->is_time_share ? metric->name : metric->title));
	sheet.label_width = MIN(sheet.label_width, MIN(LABEL_WIDTH_MAX, ui->terminal.width / 3));
	change_lines_add(&sheet.text, ui, sheet.row);
	wait_lines_add(&sheet.text, sheet.report, sheet.row,
	               &(struct cell_format){ ui->glyphs, .totals = ui_shows_totals(ui) }, ui->terminal.width);
	add_process(&sheet);
	add_trend(&sheet, "CPU%", (struct column_id){ COLUMN_CPU, 0, TYPE_ALL });
	add_residency(&sheet);
	add_command(&sheet);
	for (size_t group = 0; group < sheet.report->layout->groups.n; group++)
		add_group(&sheet, (int)group);

	int shown = (int)MIN(sheet.text.n, (size_t)room - 1);

	ui->counts.details.page = shown;
	ui->counts.details.n_positions = sheet.text.n - (size_t)shown + 1;
	ui->counts.details.top = MIN(ui->counts.details.top, ui->counts.details.n_positions - 1);
	add_heading(&sheet, &ui->line);
	terminal_put(&ui->terminal, end - shown - 1, &ui->line);
	for (int i = 0; i < shown; i++) {
		struct line *line = &sheet.text.at[ui->counts.details.top + (size_t)i];

		line_clip_words(line, ui->terminal.width);
		terminal_put(&ui->terminal, end - shown + i, line);
	}
	lines_free(&sheet.text);
	return shown + 1;
}
