/* Below the table of a recorded file: the sorted column of the selected row, or its total, through the whole run. */
#include "base/clock.h"
#include "ui/state.h"
#include "ui/views/phrases.h"

#define FROM_HEIGHT 16
#define WORK_NS (100 * NS_PER_MS) /* between two drawings */

static bool is_on_screen(const struct ui *ui)
{
	struct position position = monitor_position(ui->monitor);

	return position.is_file && ui->counts.pane.report && ui->terminal.height >= FROM_HEIGHT && !ui_is_covered(ui) &&
	       position.end_ns > position.start_ns + 2 * ui->settings->interval_ns;
}

/* A row counts as selected once the user has moved to it. */
static struct overview_rows rows_followed(const struct ui *ui)
{
	const struct pane *pane = &ui->counts.pane;

	if (pane->follows && pane->selected.kind != ROW_TOTAL && pane->selected.view == pane->report->view)
		return (struct overview_rows){ .row = pane->selected };
	return (struct overview_rows){
		{ .kind = ROW_TOTAL }, pane->filter, ui->counts.query.fold, ui->counts.inner_ids
	};
}

/* To be freed. */
static char *name_rows(const struct ui *ui)
{
	struct overview_rows rows = ui->time.overview.rows;
	const struct row *row = report_find(ui->counts.pane.report, rows.row);

	if (rows.row.kind != ROW_TOTAL)
		return row ? row_title(row) : mem_strdup("the selected row's");
	return rows.filter ? mem_printf("'%s'", rows.filter) : mem_strdup("total");
}

void timeline_work(struct ui *ui, uint64_t deadline_ns)
{
	struct column_id column = ui->counts.pane.table.sort.column;

	if (column.kind != COLUMN_MEMBER && column.kind != COLUMN_METRIC)
		column = (struct column_id){ COLUMN_CPU, 0, TYPE_ALL };
	monitor_choose_overview(ui->monitor, &ui->time.overview, ui->counts.pane.report, column, rows_followed(ui));
	overview_work(&ui->time.overview, deadline_ns);
}

bool timeline_is_pending(const struct ui *ui)
{
	return is_on_screen(ui) && !ui->time.overview.is_done;
}

static struct time_range time_at(const struct ui *ui, int x)
{
	struct position position = monitor_position(ui->monitor);
	double each = (double)(position.end_ns - position.start_ns) / ui->terminal.width;

	return (struct time_range){ position.start_ns + (uint64_t)(each * x),
		                    position.start_ns + (uint64_t)(each * (x + 1)) };
}

/* To the interval that gives the bar its height. */
static enum redo click(struct ui *ui, int x)
{
	struct time_range time = time_at(ui, x);
	struct series_bin bin = series_between(&ui->time.overview.series, time.from_ns, time.to_ns);
	uint64_t extreme_ns = ui->counts.pane.table.sort.reversed ? bin.low_ns : bin.high_ns;

	ui_leave_sums(ui);
	monitor_pause(ui->monitor, true);
	monitor_seek(ui->monitor, bin.has_value ? extreme_ns : time.to_ns);
	return REDO_REPORT;
}

static void add_bars(struct ui *ui, int y, double highest, struct line *line)
{
	uint64_t now = interval_middle(ui->time.frame->time_ns, ui->time.frame->interval_ns);
	struct time_range range;
	bool has_range = ui_range(ui, &range);

	for (int x = 0; x < ui->terminal.width; x++) {
		struct time_range time = time_at(ui, x);
		struct series_bin bin = series_between(&ui->time.overview.series, time.from_ns, time.to_ns);
		double value = ui->counts.pane.table.sort.reversed ? bin.low : bin.high;
		bool is_marked = has_range && time.to_ns > range.from_ns && time.from_ns < range.to_ns;
		enum style style = is_marked ? STYLE_WARN : STYLE_ACCENT;

		if (now >= time.from_ns && now < time.to_ns)
			style = STYLE_SELECTED;
		if (bin.has_value)
			line_add(line, style, glyphs_level(ui->glyphs, highest > 0 ? value / highest : 0));
		else
			line_add(line, style, ui->time.overview.is_done ? " " : ui->glyphs->dot);
		*vec_push(&ui->targets) = (struct target){ y, x, x + 1, .run = click, .argument = x };
	}
}

/* Until the overview knows it, it is reckoned from the interval that is shown. */
static struct number time_of_day(const struct ui *ui, uint64_t wall_ns, uint64_t time_ns)
{
	if (!ui->time.frame->wall_ns)
		return number_clock(time_ns);
	return number_time_of_day(wall_ns ?: since(ui->time.frame->wall_ns, ui->time.frame->time_ns) + time_ns);
}

static void add_caption(const struct ui *ui, struct series_bin all, struct line *line)
{
	const struct overview *overview = &ui->time.overview;
	const struct report *report = ui->counts.pane.report;
	struct position position = monitor_position(ui->monitor);
	struct number end = time_of_day(ui, overview->wall_ns.end, position.end_ns);
	bool lows = ui->counts.pane.table.sort.reversed,
	     is_rate = overview->column.kind == COLUMN_MEMBER &&
	               member_has_rate(&report->layout->members.at[overview->column.index]);
	struct number extreme_at = lows ? time_of_day(ui, overview->wall_ns.lowest, all.low_ns)
	                                : time_of_day(ui, overview->wall_ns.highest, all.high_ns);
	int room = ui->terminal.width - (int)strlen(end.text);
	char *whose = name_rows(ui);
	phrases list = { 0 };

	phrases_add(&list, 1, STYLE_DIM, "%s", time_of_day(ui, overview->wall_ns.start, position.start_ns).text);
	phrases_add(&list, 3, STYLE_PLAIN, "%.30s %.40s%s%s", whose,
	            overview->column.kind == COLUMN_CPU ? "CPU%" : table_column_name(report, overview->column),
	            overview->column.type >= 0 ? " on " : "",
	            overview->column.type >= 0 ? report->layout->types[overview->column.type] : "");
	if (all.has_value && overview->is_done)
		phrases_add(&list, 2, STYLE_PLAIN, "%s %s%s%s at %s", lows ? "lowest" : "highest",
		            overview->state > COUNT_COUNTED ? cell_mark(overview->state, ui->glyphs) : "",
		            cell_number(report, overview->column, lows ? all.low : all.high,
		                        &(struct cell_format){ .glyphs = ui->glyphs })
		                    .text,
		            is_rate ? "/s" : "", extreme_at.text);
	phrases_put(&list, line, room - PHRASE_GAP);
	line_pad(line, STYLE_PLAIN, room);
	line_add(line, STYLE_DIM, end.text);
	free(whose);
}

int timeline_draw(struct ui *ui, int end)
{
	if (!is_on_screen(ui))
		return 0;
	timeline_work(ui, clock_now() + WORK_NS);

	struct series_bin all = series_between(&ui->time.overview.series, 0, UINT64_MAX);

	add_bars(ui, end - 2, all.high, &ui->line);
	terminal_put(&ui->terminal, end - 2, &ui->line);
	add_caption(ui, all, &ui->line);
	terminal_put(&ui->terminal, end - 1, &ui->line);
	return 2;
}
