/* A profile that is being taken, and has intervals of its own. */
#include "base/clock.h"
#include "ui/profile/profile.h"
#include "ui/views/title.h"

#define FIRST_TICK_NS (200 * NS_PER_MS) /* so that functions appear at once, whatever the interval */

uint64_t profile_deadline(const struct ui *ui)
{
	const struct profile *profile = profile_of(ui);
	uint64_t interval_ns = ui->settings->interval_ns;

	if (profile->live.paused || monitor_frames_have_profile(ui->monitor))
		return WAIT_FOREVER;
	return profile->live.last_tick + (profile->live.is_first_tick ? MIN(FIRST_TICK_NS, interval_ns) : interval_ns);
}

bool profile_poll(struct ui *ui, bool has_new_costs)
{
	static const enum ageing ageings[UNIT_COUNT] = {
		[UNIT_RATE] = AGEING_FADE, [UNIT_INTERVAL] = AGEING_DROP, [UNIT_CUMULATIVE] = AGEING_KEEP
	};
	struct profile *profile = profile_of(ui);
	uint64_t now = clock_now();

	if (ui_is_replay(ui) || profile->live.paused || (now < profile_deadline(ui) && !has_new_costs))
		return false;
	profiler_tick(profile->profiler, ageings[ui->config.unit]);
	profiler_advise(profile->profiler);
	profile->live.last_tick = now;
	profile->live.is_first_tick = false;
	profile->live.ticks++;
	ui->quit |= ui->settings->iterations && profile->live.ticks > ui->settings->iterations;
	return true;
}

static void add_position(const struct ui *ui, phrases *list)
{
	const struct profile *profile = profile_of(ui);

	if (profile->live.paused)
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "PAUSED");
	if (ui->ended || profiler_has_ended(profile->profiler))
		phrases_add(list, NEED_ALWAYS, STYLE_WARN, "EXITED");
}

static void add_pace(const struct ui *ui, phrases *list)
{
	static const char *const ageings[UNIT_COUNT] = { "fading", "per interval", "cumulative" };

	title_add_interval(list, ui->settings->interval_ns);
	phrases_add(list, ui->config.unit == UNIT_RATE ? NEED_LITTLE : NEED_MUCH, STYLE_PLAIN, "%s",
	            ageings[ui->config.unit]);
}

static enum redo hold(struct ui *ui, int unused)
{
	(void)unused;
	profile_of(ui)->live.paused = !profile_of(ui)->live.paused;
	return REDO_DRAW;
}

static const struct profile_feed live_feed = {
	.add_position = add_position, .add_pace = add_pace, .pause = hold, .next_unit = next_unit
};

int profile_open_live(struct ui *ui, const struct profile_target *target, struct error *error)
{
	int status = monitor_open_profile(ui->monitor, target, error);

	if (status < 0)
		return status;

	struct profile *profile = profile_push(ui, &live_feed);

	profile->live.target = scope_copy(target->scope);
	profile->live.selection = selection_copy(target->selection);
	profile_show_first(ui);
	return 0;
}
