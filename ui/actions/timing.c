/* Actions on time: pausing, rewinding, the speed of a replay, and the interval. */
#include "base/clock.h"
#include "monitor/time_spec.h"
#include "ui/state.h"

#include <errno.h>
#include <math.h>

#define SPEED_MIN (1.0 / 16)
#define SPEED_MAX 256.0

/* The running total is always that up to the newest interval, so it cannot be rewound. */
void ui_leave_sums(struct ui *ui)
{
	if (ui->config.unit == UNIT_CUMULATIVE)
		ui->config.unit = UNIT_INTERVAL;
	ui->time.is_whole_file = false;
	frame_unref(ui->time.range.sum);
	ui->time.range.sum = NULL;
}

struct number ui_time_text(const struct ui *ui, uint64_t time_ns)
{
	return monitor_position(ui->monitor).is_folder ? number_date(monitor_wall_at(ui->monitor, time_ns))
	                                               : number_clock(time_ns);
}

enum redo toggle_pause(struct ui *ui, int unused)
{
	(void)unused;
	if (ui->time.range.sum)
		ui_leave_sums(ui);
	monitor_pause(ui->monitor, !monitor_position(ui->monitor).paused);
	return REDO_REPORT;
}

enum redo step_time(struct ui *ui, int intervals)
{
	ui_leave_sums(ui);
	monitor_step(ui->monitor, intervals);
	return REDO_REPORT;
}

static int take_time(struct ui *ui, const char *text, struct error *error)
{
	struct run_span run = { .wall_ns = since(ui->time.frame->wall_ns, ui->time.frame->time_ns),
		                .end_ns = monitor_position(ui->monitor).end_ns,
		                .near_ns = (double)ui->time.frame->time_ns };
	double ns;

	if (*text == '+' || *text == '-')
		ns = (double)ui->time.frame->time_ns +
		     (*text == '+' ? 1 : -1) * time_spec_seconds(text + 1) * (double)NS_PER_SECOND;
	else
		ns = monitor_find_time(ui->monitor, text, run);
	if (isnan(ns))
		return error_set(error, EINVAL,
		                 "'%.80s' is no time: write 90, 1:30, 14:05:30, or +10 and -10 to move from here",
		                 text);
	ui_leave_sums(ui);
	if (!ui_is_replay(ui))
		monitor_pause(ui->monitor, true);
	monitor_seek(ui->monitor, (uint64_t)fmin(fmax(ns, 0), 0x1p63));
	return 0;
}

enum redo seek_time(struct ui *ui, int unused)
{
	const char *hint = monitor_position(ui->monitor).is_folder
	                           ? "Time of day: 03:10. With its date: 2026-12-30 03:10. From here: +10, -10."
	                           : "Time from the start: 90, 1:30. Of day: 14:05:30. From here: +10, -10.";

	(void)unused;
	return prompt_open(ui, (struct prompt){ .label = "Go to", .hint = hint, .take = take_time }, NULL);
}

enum redo change_speed(struct ui *ui, int step)
{
	struct position position = monitor_position(ui->monitor);

	if (!ui_is_replay(ui))
		return ui_say(ui, "Only a replay has a speed.");
	monitor_set_speed(ui->monitor, fmin(fmax(ldexp(position.speed, step), SPEED_MIN), SPEED_MAX));
	return REDO_DRAW;
}

enum redo step_interval(struct ui *ui, int step)
{
	static const unsigned steps_ms[] = { 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 30000, 60000 };
	uint64_t now = ui->settings->interval_ns;

	for (size_t i = 0; i < ARRAY_SIZE(steps_ms); i++) {
		uint64_t next = steps_ms[step > 0 ? i : ARRAY_SIZE(steps_ms) - 1 - i] * NS_PER_MS;

		if (step > 0 ? next > now : next < now) {
			monitor_set_interval(ui->monitor, next);
			break;
		}
	}
	return REDO_DRAW;
}

static int take_interval(struct ui *ui, const char *text, struct error *error)
{
	uint64_t interval_ns;
	int status = config_parse_interval(text, &interval_ns, error);

	if (status == 0)
		monitor_set_interval(ui->monitor, interval_ns);
	return status;
}

enum redo edit_interval(struct ui *ui, int unused)
{
	(void)unused;
	return prompt_open(ui, (struct prompt){ .label = "Interval in seconds", .take = take_interval }, NULL);
}
