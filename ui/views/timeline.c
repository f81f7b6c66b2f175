/* Below the table of a recording: the sorted column of the selected row, its total, or the findings, through time. */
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
	struct overview_rows rows = ui->time.overview.subject.rows;
	const struct row *row = report_find(ui->counts.pane.report, rows.row);

	if (rows.row.kind != ROW_TOTAL)
		return row ? row_title(row) : mem_strdup("the selected row's");
	return rows.filter ? mem_printf("'%s'", rows.filter) : mem_strdup("total");
}

struct time_range timeline_span(const struct ui *ui)
{
	struct position position = monitor_position(ui->monitor);

	return ui->time.zoomed.to_ns ? ui->time.zoomed : (struct time_range){ position.start_ns, position.end_ns };
}

static uint64_t shown_time(const struct ui *ui)
{
	return interval_middle(ui->time.frame->time_ns, ui->time.frame->interval_ns);
}

void timeline_zoom_to(struct ui *ui, uint64_t span_ns)
{
	struct position position = monitor_position(ui->monitor);
	uint64_t latest_ns = since(position.end_ns, span_ns);
	uint64_t from_ns = MAX(MIN(since(shown_time(ui), span_ns / 2), latest_ns), position.start_ns);
	/* Dividing and multiplying again loses a little. */
	bool is_all = span_ns + ui->settings->interval_ns >= position.end_ns - position.start_ns;

	ui->time.zoomed = is_all ? (struct time_range){ 0 } : (struct time_range){ from_ns, from_ns + span_ns };
}

bool timeline_shows_lows(const struct ui *ui)
{
	return ui->counts.pane.table.sort.reversed && !ui->time.shows_findings;
}

void timeline_work(struct ui *ui, uint64_t deadline_ns)
{
	struct time_range *zoomed = &ui->time.zoomed;
	struct overview_subject subject = { .column = ui->counts.pane.table.sort.column,
		                            .is_of_findings = ui->time.shows_findings,
		                            .rows.row.kind = ROW_TOTAL,
		                            .range.to_ns = UINT64_MAX };

	if (zoomed->to_ns && (shown_time(ui) < zoomed->from_ns || shown_time(ui) > zoomed->to_ns))
		timeline_zoom_to(ui, zoomed->to_ns - zoomed->from_ns);
	if (zoomed->to_ns)
		subject.range = *zoomed;
	if (!subject.is_of_findings)
		subject.rows = rows_followed(ui);
	if (subject.is_of_findings || (subject.column.kind != COLUMN_MEMBER && subject.column.kind != COLUMN_METRIC))
		subject.column = (struct column_id){ COLUMN_CPU, 0, TYPE_ALL };
	monitor_choose_overview(ui->monitor, &ui->time.overview, ui->counts.pane.report, subject);
	overview_work(&ui->time.overview, deadline_ns);
}

bool timeline_is_pending(const struct ui *ui)
{
	return is_on_screen(ui) && !ui->time.overview.is_done;
}

static struct time_range time_at(const struct ui *ui, int x)
{
	struct time_range span = timeline_span(ui);
	double each = (double)(span.to_ns - span.from_ns) / ui->terminal.width;

	return (struct time_range){ span.from_ns + (uint64_t)(each * x), span.from_ns + (uint64_t)(each * (x + 1)) };
}

/* To the interval that gives the bar its height. */
static enum redo click(struct ui *ui, int x)
{
	struct time_range time = time_at(ui, x);
	struct series_bin bin = series_between(&ui->time.overview.series, time.from_ns, time.to_ns);
	uint64_t extreme_ns = timeline_shows_lows(ui) ? bin.low_ns : bin.high_ns;

	ui_leave_sums(ui);
	monitor_pause(ui->monitor, true);
	monitor_seek(ui->monitor, bin.has_value ? extreme_ns : time.to_ns);
	return REDO_REPORT;
}

static void add_bars(struct ui *ui, int y, double highest, struct line *line)
{
	uint64_t now = shown_time(ui);
	struct time_range range;
	bool has_range = ui_range(ui, &range);

	for (int x = 0; x < ui->terminal.width; x++) {
		struct time_range time = time_at(ui, x);
		struct series_bin bin = series_between(&ui->time.overview.series, time.from_ns, time.to_ns);
		double value = timeline_shows_lows(ui) ? bin.low : bin.high;
		bool is_marked = has_range && time.to_ns > range.from_ns && time.from_ns < range.to_ns;
		bool has_gap = series_between(&ui->time.overview.gaps, time.from_ns, time.to_ns).has_value;
		enum style style = has_gap ? STYLE_DIM : STYLE_ACCENT;

		if (is_marked)
			style = STYLE_WARN;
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
	if (monitor_position(ui->monitor).is_folder)
		return number_day_and_time(monitor_wall_at(ui->monitor, time_ns));
	if (!ui->time.frame->wall_ns)
		return number_clock(time_ns);
	return number_time_of_day(wall_ns ?: since(ui->time.frame->wall_ns, ui->time.frame->time_ns) + time_ns);
}

static void add_extreme(const struct ui *ui, phrases *list, const char *value, struct series_bin all)
{
	const struct overview *overview = &ui->time.overview;
	bool lows = timeline_shows_lows(ui);
	struct number at = lows ? time_of_day(ui, overview->wall_ns.lowest, all.low_ns)
	                        : time_of_day(ui, overview->wall_ns.highest, all.high_ns);

	if (all.has_value && overview->is_done)
		phrases_add(list, 2, STYLE_PLAIN, "%s %s at %s", lows ? "lowest" : "highest", value, at.text);
}

static void describe_column(const struct ui *ui, struct series_bin all, phrases *list)
{
	const struct overview *overview = &ui->time.overview;
	const struct report *report = ui->counts.pane.report;
	struct column_id column = overview_column(overview, report);
	bool is_rate = column.kind == COLUMN_MEMBER && member_has_rate(&report->layout->members.at[column.index]);
	struct number number = cell_number(report, column, timeline_shows_lows(ui) ? all.low : all.high,
	                                   &(struct cell_format){ .glyphs = ui->glyphs });
	char *whose = name_rows(ui);
	char *value =
		mem_printf("%s%s%s", overview->state > COUNT_COUNTED ? cell_mark(overview->state, ui->glyphs) : "",
	                   number.text, is_rate ? "/s" : "");

	phrases_add(list, 3, STYLE_PLAIN, "%.30s %.40s%s%s", whose,
	            column.kind == COLUMN_CPU ? "CPU%" : table_column_name(report, column),
	            column.type >= 0 ? " on " : "", column.type >= 0 ? report->layout->types[column.type] : "");
	add_extreme(ui, list, value, all);
	free(value);
	free(whose);
}

static void describe_findings(const struct ui *ui, struct series_bin all, phrases *list)
{
	phrases_add(list, 3, STYLE_PLAIN, "findings%s", ui->time.overview.is_done && all.high <= 0 ? ": none" : "");
	if (all.high > 0)
		add_extreme(ui, list, number_printf("%.0f%%", all.high).text, all);
}

static void add_caption(const struct ui *ui, struct series_bin all, struct line *line)
{
	const struct overview *overview = &ui->time.overview;
	struct time_range span = timeline_span(ui);
	struct number end = time_of_day(ui, overview->wall_ns.end, span.to_ns);
	int room = ui->terminal.width - (int)strlen(end.text);
	phrases list = { 0 };

	phrases_add(&list, monitor_position(ui->monitor).is_folder ? 4 : 1, STYLE_DIM, "%s",
	            time_of_day(ui, overview->wall_ns.start, span.from_ns).text);
	if (overview->subject.is_of_findings)
		describe_findings(ui, all, &list);
	else
		describe_column(ui, all, &list);
	if (overview->n_gaps)
		phrases_add(&list, 1, STYLE_DIM, "%zu gap%s", overview->n_gaps, overview->n_gaps == 1 ? "" : "s");
	phrases_put(&list, line, room - PHRASE_GAP);
	line_pad(line, STYLE_PLAIN, room);
	line_add(line, STYLE_DIM, end.text);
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
