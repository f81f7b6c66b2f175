/* A profile from a recording: that of the interval on show, of the marked range, or of the whole file. */
#include "ui/profile/profile.h"
#include "ui/views/title.h"

#include <errno.h>

static bool is_of_range(const struct ui *ui)
{
	return ui->time.range.sum || ui->time.is_whole_file;
}

/* An interval is told by its end alone. */
static struct time_range time_wanted(const struct ui *ui)
{
	if (ui->time.range.sum)
		return ui->time.range.time;
	if (ui->time.is_whole_file)
		return (struct time_range){ 0, UINT64_MAX };
	return (struct time_range){ ui->time.frame->time_ns, 0 };
}

static bool can_show_as_before(const struct profile *profile)
{
	return (size_t)profile->group < profiler_layout(profile->profiler)->groups.n &&
	       profiler_has_group(profile->profiler, profile->group) && (int)profile->tab < profile_tabs(profile);
}

static void load(struct ui *ui, struct profile *profile)
{
	struct time_range time = time_wanted(ui);

	if (memcmp(&time, &profile->recorded.time, sizeof(time)) == 0)
		return;
	flame_free(&profile->flame.flame);
	pane_load(&profile->pane, NULL);
	pane_load(&profile->source.pane, NULL);

	int status = monitor_load_profile(ui->monitor, is_of_range(ui) ? &time : NULL, profile->recorded.row,
	                                  profile->recorded.within);

	profile->recorded.time = time;
	profile->excuse = status == -ENOENT ? "Nothing was sampled at this time." : NULL;
	if (status == -EAGAIN)
		ui_say(ui, "Several profiles were taken in this time. This is the last: go to another's intervals to "
		           "see that.");
	if (!profiler_layout(profile->profiler))
		return;
	profiler_advise(profile->profiler);
	if (!can_show_as_before(profile))
		profile_show_first(ui);
}

static enum redo play_or_pause(struct ui *ui, int unused)
{
	ui_leave_sums(ui);
	return toggle_pause(ui, unused);
}

static enum redo toggle_whole_file(struct ui *ui, int unused)
{
	if (ui->time.range.sum)
		return next_unit(ui, unused);
	ui->time.is_whole_file = !ui->time.is_whole_file && monitor_position(ui->monitor).is_file;
	return REDO_REPORT;
}

static const struct profile_feed recorded_feed = {
	.load = load, .add_position = title_add_position, .pause = play_or_pause, .next_unit = toggle_whole_file
};

static const char *name_time_wanted(const struct ui *ui)
{
	if (ui->time.is_whole_file)
		return "the recording";
	return ui->time.range.sum ? "this range" : "this interval";
}

int profile_open_recorded(struct ui *ui, const struct profile_kind *kind, struct row_key row, char *title,
                          struct error *error)
{
	monitor_open_profile(ui->monitor, NULL, error);

	struct profile *profile = profile_push(ui, &recorded_feed);

	profile->title = title;
	profile->recorded.row = row;
	profile->recorded.within = ui->counts.pane.report->within;
	profile->recorded.time.from_ns = UINT64_MAX;
	load(ui, profile);
	if (!profile->excuse && profile_kind_answers(profiler_kind(profile->profiler), kind)) {
		profile_show_first(ui);
		return 0;
	}
	error_set(error, ENOENT, "%s has no %s: record with %s --record FILE", name_time_wanted(ui), kind->noun,
	          kind->options);
	ui_pop(ui);
	return -ENOENT;
}
