/* Actions for finding an incident in a recorded file, and for cutting it out: peaks, zoom, and the marked range. */
#include "base/clock.h"
#include "ui/state.h"

#define ZOOM_FACTOR 4
#define ZOOM_INTERVALS_LEAST 16

enum redo seek_peak(struct ui *ui, int step)
{
	timeline_work(ui, WAIT_FOREVER);

	bool lows = timeline_shows_lows(ui);
	series_times peaks = series_peaks(&ui->time.overview.series, lows);
	uint64_t limit =
		step > 0 ? ui->time.frame->time_ns : since(ui->time.frame->time_ns, ui->time.frame->interval_ns);
	size_t passed = 0;

	if (!peaks.n)
		return ui_say(ui, "No interval stands out from the rest.");
	while (passed < peaks.n && peaks.at[passed] <= limit)
		passed++;

	size_t at = (step > 0 ? passed : passed + peaks.n - 1) % peaks.n;

	ui_leave_sums(ui);
	monitor_pause(ui->monitor, true);
	monitor_seek(ui->monitor, peaks.at[at]);
	/* On to whoever is at the top then, unless it is one row's peak. */
	ui->counts.pane.follows = ui->time.overview.subject.rows.row.kind != ROW_TOTAL;
	ui_say(ui, "%s %zu of %zu", lows ? "Dip" : "Peak", at + 1, peaks.n);
	vec_free(&peaks);
	return REDO_REPORT;
}

enum redo zoom_timeline(struct ui *ui, int inwards)
{
	struct time_range shown = timeline_span(ui);
	uint64_t span_ns = shown.to_ns - shown.from_ns, least_ns = ZOOM_INTERVALS_LEAST * ui->settings->interval_ns;

	if (inwards && span_ns <= least_ns)
		return ui_say(ui, "The timeline shows each interval already.");
	if (!inwards && !ui->time.zoomed.to_ns)
		return ui_say(ui, "The timeline shows all there is.");
	timeline_zoom_to(ui, inwards ? MAX(span_ns / ZOOM_FACTOR, least_ns) : span_ns * ZOOM_FACTOR);
	return REDO_DRAW;
}

enum redo toggle_timeline_findings(struct ui *ui, int unused)
{
	(void)unused;
	if (!ui->config.findings)
		return ui_say(ui, "Findings are turned off in the configuration.");
	ui->time.shows_findings = !ui->time.shows_findings;
	return REDO_DRAW;
}

static struct time_range shown_interval(const struct ui *ui)
{
	return (struct time_range){ since(ui->time.frame->time_ns, ui->time.frame->interval_ns),
		                    ui->time.frame->time_ns };
}

bool ui_range(const struct ui *ui, struct time_range *range)
{
	*range = ui->time.range.time;
	if (ui->time.range.is_open) {
		range->from_ns = MIN(range->from_ns, shown_interval(ui).from_ns);
		range->to_ns = MAX(range->to_ns, shown_interval(ui).to_ns);
	}
	return ui->time.range.is_open || ui->time.range.sum;
}

enum redo mark_range(struct ui *ui, int unused)
{
	struct key_label key = keymap_key(&ui->keymap, "mark-range");
	bool was_closed = ui->time.range.sum;
	struct time_range range;
	struct error error;

	(void)unused;
	if (!ui_range(ui, &range) || was_closed) {
		ui_leave_sums(ui);
		ui->time.range = (struct marked_range){ !was_closed, shown_interval(ui), NULL };
		if (!was_closed)
			ui_say(ui, "The range starts here. Go to its other end, and press %s again.", key.text);
		return REDO_REPORT;
	}
	ui_announce(ui, "Adding the range up...");
	ui_leave_sums(ui);
	monitor_pause(ui->monitor, true);
	ui->time.range = (struct marked_range){ false, range, monitor_sum_range(ui->monitor, range, &error) };
	if (!ui->time.range.sum)
		ui_complain(ui, &error);
	return REDO_REPORT;
}

static int take_path(struct ui *ui, const char *path, struct error *error)
{
	struct time_range range;

	ui_range(ui, &range);

	int status = monitor_save_range(ui->monitor, range, path, error);

	if (status == 0)
		ui_say(ui, "Saved %s to %s as '%s'.", ui_time_text(ui, range.from_ns).text,
		       ui_time_text(ui, range.to_ns).text, path);
	return status;
}

enum redo save_range(struct ui *ui, int unused)
{
	struct time_range range;

	(void)unused;
	if (!ui_range(ui, &range))
		return ui_say(ui, "Mark a range first, with %s at each end.",
		              keymap_key(&ui->keymap, "mark-range").text);
	monitor_pause(ui->monitor, true);
	return prompt_open(
		ui,
		(struct prompt){ .label = "Save the range as", .hint = "The name of a new file.", .take = take_path },
		NULL);
}
