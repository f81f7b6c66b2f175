/* From the monitor's frames to the table on show. */
#include "frame/task_stats.h"
#include "ui/views/profile.h"
#include "ui/views/topdown.h"

#include <stdarg.h>
#include <stdio.h>

struct pane *ui_pane(struct ui *ui)
{
	return !ui->profile                   ? &ui->counts
	       : ui->profile->source.function ? &ui->profile->source.pane
	                                      : &ui->profile->pane;
}

struct table_options ui_table_options(const struct ui *ui, const struct layout *layout)
{
	struct table_options options = { .format = { .glyphs = ui->glyphs, .within_error = true },
		                         .width = MAX(ui->terminal.width, 1) };

	table_options_set_hybrid(&options, layout, ui->settings->hybrid);
	if (ui->config.stack)
		options.arrangement = ARRANGE_STACKED;
	return options;
}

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
	if (!keeps_meaning(ui->counts.sort.column, before, now))
		ui->counts.sort = (struct sort){ 0 };
	if (!keeps_meaning(ui->other_sort.column, before, now))
		ui->other_sort = (struct sort){ 0 };
	if (!keeps_meaning(ui->heat_column, before, now))
		ui->heat_column = (struct column_id){ 0 };
	ui->counts.hidden = 0;
}

static void load_counts(struct ui *ui)
{
	struct frame *frame = monitor_frame(ui->monitor, 0), *before = ui->shown;

	pane_load(&ui->counts, NULL);
	if (!frame)
		return;
	ui->shown = frame_ref(frame);
	if (before && !layout_equal(before->layout, frame->layout))
		forget_moved_columns(ui, before->layout, frame->layout);
	/* The calls are listed there. */
	if (!before || !(task_stats_wanted(before->layout) & MEMBERS_OF_SYSCALLS))
		ui->details |= (task_stats_wanted(frame->layout) & MEMBERS_OF_SYSCALLS) && frame->source == SOURCE_BPF;
	if (before)
		frame_unref(before);
	/* A recording's first frame may set the view. */
	ui->query.view = ui->settings->view;
	ui->query.fold = ui->config.fold && !(ui->query.has_within && ui->query.within.kind == ROW_FOLDED &&
	                                      ui->query.within.view == ui->query.view);

	struct frame *total = ui->range.sum ?: ui->config.unit == UNIT_CUMULATIVE ? monitor_total(ui->monitor) : NULL;

	pane_load(&ui->counts, monitor_report(ui->monitor, total ? total : ui->shown, &ui->query));
}

static void reveal_added(struct ui *ui)
{
	const struct report *report = ui->counts.report;

	vec_each(column, &ui->counts.table.columns) {
		int index = column->id.index;
		const char *name = column->id.kind == COLUMN_MEMBER   ? report->layout->members.at[index].name
		                   : column->id.kind == COLUMN_METRIC ? report->metrics->at[index].name
		                                                      : "";

		if (ui->added && strcmp(name, ui->added) == 0) {
			pane_reveal_column(&ui->counts, column);
			free(ui->added);
			ui->added = NULL;
		}
	}
}

static void arrange_counts(struct ui *ui)
{
	if (!ui->counts.report)
		return;

	struct table_options options = ui_table_options(ui, ui->counts.report->layout);
	enum view view = ui->query.view;

	options.format.totals = ui_shows_totals(ui);
	options.format.raw = ui->config.raw;
	options.format.inner_ids = ui->inner_ids;
	options.tree = view == VIEW_CGROUP ? !ui->cgroup_list : ui->config.tree && view <= VIEW_THREAD;
	options.sort = ui->counts.sort;
	options.hides_kernel = !ui->config.kernel_threads && !ui->query.has_within;
	options.hidden = &ui->config.hidden;
	options.shown = &ui->config.shown;
	/* In a heat map each CPU keeps its place, and every cell is of one type already. */
	if (ui->heat_map) {
		options.sort = (struct sort){ 0 };
		options.arrangement = ARRANGE_STACKED;
	}
	pane_arrange(&ui->counts, options);
	reveal_added(ui);
}

/* Behind a recorded profile the counts move on too, for the title and the timeline. */
void ui_redo(struct ui *ui, enum redo redo)
{
	enum redo of_counts = ui->profile && !ui->settings->replay ? REDO_DRAW : redo;

	if (of_counts >= REDO_REPORT)
		load_counts(ui);
	if (of_counts >= REDO_REPORT && ui->topdown && topdown_update(ui))
		load_counts(ui);
	if (of_counts >= REDO_TABLE)
		arrange_counts(ui);
	if (ui->profile)
		profile_redo(ui, redo);
}

const notices *ui_notices(const struct ui *ui)
{
	if (ui->profile)
		return profiler_notices(ui->profile->profiler);
	if ((ui->ended || ui->range.sum) && ui->counts.report)
		return &ui->counts.report->frame->notices;
	return ui->shown ? &ui->shown->notices : NULL;
}

enum redo ui_say(struct ui *ui, const char *format, ...)
{
	va_list args;

	free(ui->message);
	va_start(args, format);
	if (vasprintf(&ui->message, format, args) < 0)
		ui->message = NULL;
	va_end(args);
	ui->message_style = STYLE_WARN;
	return REDO_DRAW;
}

enum redo ui_complain(struct ui *ui, const struct error *error)
{
	ui_say(ui, "%s", error->text);
	ui->message_style = STYLE_BAD;
	return REDO_DRAW;
}

void ui_unsay(struct ui *ui)
{
	free(ui->message);
	ui->message = NULL;
}
