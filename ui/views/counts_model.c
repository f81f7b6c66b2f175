/* From the monitor's frames to the table of counts. */
#include "frame/task_stats.h"
#include "ui/views/table_view.h"

static bool keeps_meaning(struct column_id column, const struct layout *before, const struct layout *now)
{
	size_t member = (size_t)column.index;

	if (column.type >= now->n_types)
		return false;
	if (column.kind != COLUMN_MEMBER)
		return column.kind < COLUMN_MEMBER;
	return member < before->members.n && member < now->members.n &&
	       strcmp(before->members.at[member].name, now->members.at[member].name) == 0;
}

/* Columns are named by their place, which new groups may give to another. */
static void forget_moved_columns(struct ui *ui, const struct layout *before, const struct layout *now)
{
	if (!keeps_meaning(ui->counts.pane.sort.column, before, now))
		ui->counts.pane.sort = (struct sort){ 0 };
	if (!keeps_meaning(ui->counts.other_sort.column, before, now))
		ui->counts.other_sort = (struct sort){ 0 };
	if (!keeps_meaning(ui->counts.heat_column, before, now))
		ui->counts.heat_column = (struct column_id){ 0 };
	ui->counts.pane.hidden = 0;
}

static void load_counts(struct ui *ui)
{
	struct frame *frame = monitor_frame(ui->monitor, 0), *before = ui->time.frame;

	pane_load(&ui->counts.pane, NULL);
	if (!frame)
		return;
	ui->time.frame = frame_ref(frame);
	if (before && !layout_equal(before->layout, frame->layout))
		forget_moved_columns(ui, before->layout, frame->layout);
	/* The calls are listed there. */
	if (!before || !(task_stats_wanted(before->layout) & MEMBERS_OF_SYSCALLS))
		ui->counts.details.is_open |=
			(task_stats_wanted(frame->layout) & MEMBERS_OF_SYSCALLS) && frame->source == SOURCE_BPF;
	if (before)
		frame_unref(before);
	/* A recording's first frame may set the view. */
	ui->counts.query.view = ui->settings->view;
	ui->counts.query.fold = ui->config.fold && !counts_came_sideways(&ui->counts) &&
	                        !(ui->counts.query.has_within && ui->counts.query.within.kind == ROW_FOLDED &&
	                          ui->counts.query.within.view == ui->counts.query.view);
	ui->counts.query.omits_sleepers = !ui->counts.shows_sleepers;

	struct frame *total = ui->time.range.sum;

	if (!total && ui->config.unit == UNIT_CUMULATIVE)
		total = monitor_total(ui->monitor);
	pane_load(&ui->counts.pane, monitor_report(ui->monitor, total ? total : ui->time.frame, &ui->counts.query));
	findings_update(ui);
}

static void reveal_added(struct ui *ui)
{
	const struct report *report = ui->counts.pane.report;

	vec_each(column, &ui->counts.pane.table.columns) {
		bool is_named = column->id.kind == COLUMN_MEMBER || column->id.kind == COLUMN_METRIC;

		if (is_named && ui->counts.added &&
		    strcmp(table_column_name(report, column->id), ui->counts.added) == 0) {
			pane_reveal_column(&ui->counts.pane, column);
			free(ui->counts.added);
			ui->counts.added = NULL;
		}
	}
}

static void arrange_counts(struct ui *ui)
{
	if (!ui->counts.pane.report)
		return;

	struct table_options options = ui_table_options(ui, ui->counts.pane.report->layout);
	enum view view = ui->counts.query.view;

	options.format.totals = ui_shows_totals(ui);
	options.format.raw = ui->config.raw;
	options.format.inner_ids = ui->counts.inner_ids;
	options.tree = view == VIEW_CGROUP ? !ui->counts.cgroup_list : ui->config.tree && view <= VIEW_THREAD;
	options.sort = ui->counts.pane.sort;
	options.hides_kernel = !ui->config.kernel_threads && !ui->counts.query.has_within;
	options.hidden = &ui->config.hidden;
	options.shown = &ui->config.shown;
	/* In a heat map each CPU keeps its place, and every cell is of one type already. */
	if (ui->screens.at->ops == &heat_map_screen) {
		options.sort = (struct sort){ 0 };
		options.arrangement = ARRANGE_STACKED;
	}
	pane_arrange(&ui->counts.pane, options);
	reveal_added(ui);
}

void counts_update(struct ui *ui, const struct ui_screen *screen, enum redo redo)
{
	(void)screen;
	if (redo >= REDO_REPORT)
		load_counts(ui);
	if (redo >= REDO_TABLE)
		arrange_counts(ui);
}

const notices *counts_notices(const struct ui *ui)
{
	if ((ui->ended || ui->time.range.sum) && ui->counts.pane.report)
		return &ui->counts.pane.report->frame->notices;
	return ui->time.frame ? &ui->time.frame->notices : NULL;
}

void counts_free(struct ui *ui, void *state)
{
	struct counts *counts = state;

	(void)ui;
	counts_leave_levels(counts);
	pane_free(&counts->pane);
	history_clear(&counts->details.history);
	free(counts->added);
}
