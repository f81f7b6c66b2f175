/* In the details: what the user did to the row last, and its rates before and since. */
#include "base/clock.h"
#include "ui/views/bars.h"

#include <math.h>

#define VALUE_WIDTH 7
#define LABEL_WIDTH 16

static const struct {
	const char *name, *label;
} compared[] = { { "instructions", "instructions/s" }, { "ipc", "IPC" }, { "runq_pct", "runq%" } };

static const struct task_change *latest_change(const struct ui *ui, const struct row *row)
{
	for (size_t at = ui->tasks.changes.n; at--;) {
		const struct task_target *target = &ui->tasks.changes.at[at].target;
		bool is_related = row->key.view <= VIEW_THREAD && row->key.view != target->row.view &&
		                  row->key.kind == ROW_PLAIN && row->pid == target->handle.pid &&
		                  (row->key.view == VIEW_THREAD ? row->key.start >= target->row.start
		                                                : row->key.start <= target->row.start);

		if (row_key_equal(target->row, row->key) || is_related)
			return &ui->tasks.changes.at[at];
	}
	return NULL;
}

/* COLUMN_NONE where it is not counted. */
static struct column_id find_column(const struct report *report, const char *name)
{
	int member = layout_find_member(report->layout, 0, (int)report->layout->members.n, name);

	if (member >= 0)
		return (struct column_id){ COLUMN_MEMBER, member, TYPE_ALL };
	vec_each(metric, report->metrics)
		if (strcmp(metric->name, name) == 0)
			return (struct column_id){ COLUMN_METRIC, (int)(metric - report->metrics->at), TYPE_ALL };
	return (struct column_id){ 0 };
}

static void add_comparison(lines *text, const struct ui *ui, const char *label, struct report *const reports[2],
                           const struct column_id columns[2])
{
	const struct cell_format rates = { .glyphs = ui->glyphs, .within_error = true };
	struct metric_value values[2];

	for (int side = 0; side < 2; side++) {
		if (!columns[side].kind)
			return;
		values[side] = cell_value(reports[side], &reports[side]->total, columns[side], &rates);
		if (isnan(values[side].value))
			return;
	}

	struct line *line = vec_push(text);
	enum count_state state = MAX(values[0].state, values[1].state);

	line_addf(line, STYLE_PLAIN, "    %-*s", LABEL_WIDTH, label);
	for (int side = 0; side < 2; side++) {
		struct cell cell = cell_text(reports[side], &reports[side]->total, columns[side], &rates, VALUE_WIDTH);

		line_add(line, STYLE_DIM, side ? "  after" : "before");
		line_add_field(line, cell.style, cell.shown.text, VALUE_WIDTH, ALIGN_RIGHT, ui->glyphs);
	}
	if (values[0].value > 0 && columns[0].kind == COLUMN_MEMBER && state < COUNT_PARTIAL)
		line_addf(line, STYLE_STRONG, "  %s%.1f times", state == COUNT_SCALED ? "~" : "",
		          values[1].value / values[0].value);
}

static void add_rates(lines *text, struct ui *ui, const struct row *row, struct frame *before)
{
	struct query query = { .view = row->key.view, .has_within = true, .within = row->key };
	struct report *reports[2] = { monitor_report(ui->monitor, before, &query),
		                      monitor_report(ui->monitor, ui->time.frame, &query) };
	struct column_id cpu = { COLUMN_CPU, 0, TYPE_ALL };

	for (size_t i = 0; i < ARRAY_SIZE(compared); i++)
		add_comparison(text, ui, compared[i].label, reports,
		               (struct column_id[]){ find_column(reports[0], compared[i].name),
		                                     find_column(reports[1], compared[i].name) });
	add_comparison(text, ui, "CPU%", reports, (struct column_id[]){ cpu, cpu });
	report_free(reports[0]);
	report_free(reports[1]);
}

void change_lines_add(lines *text, struct ui *ui, const struct row *row)
{
	const struct task_change *change = latest_change(ui, row);
	const struct frame *frame = ui->time.frame;

	if (!change || frame->time_ns < change->time_ns)
		return;

	struct line *line = vec_push(text);
	bool is_own = row_key_equal(change->target.row, row->key) || !change->target.name;

	line_addf(line, STYLE_ACCENT, "  %s%s%s  ", is_own ? "" : change->target.name, is_own ? "" : " ",
	          change->words);
	if (change->undo.n)
		ui_add_key_hint(ui, line, "undo", "undo");
	if (since(frame->time_ns, frame->interval_ns) <= change->time_ns)
		line_add(vec_push(text), STYLE_DIM, "    Its rates follow after a whole interval.");
	else if (change->before)
		add_rates(text, ui, row, change->before);
}
