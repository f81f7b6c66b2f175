/* A profile in batch mode: one record an interval, or one for all the intervals that were sampled alike. */
#include "cli/batch.h"

#include "output/profile.h"

#include <errno.h>

static void note_states(struct batch *batch, const struct profile_snapshot *snapshot)
{
	const struct layout *layout = snapshot->layout;

	for (int m = 0; m < (int)layout->members.n; m++) {
		int g = layout_group_of(layout, m);
		const struct report *report = snapshot->groups[g].report;

		batch->profile_states[m] |= COUNT_BIT(
			report_count(report, &report->total, m - layout->groups.at[g].first, TYPE_ALL)->state);
	}
}

static void print(struct batch *batch, struct profiler *profiler, const struct profile_snapshot *snapshot, int member)
{
	enum format format = batch->settings->format;
	int group = layout_group_of(snapshot->layout, member);
	folded_stacks stacks = { 0 };

	if (format == FORMAT_JSON) {
		profile_print_json(batch->out, snapshot);
	} else if (format == FORMAT_FOLDED) {
		profiler_each_stack(profiler, group, member - snapshot->layout->groups.at[group].first, folded_add,
		                    &stacks);
		folded_print(batch->out, &stacks);
	} else {
		profile_print_text(batch->out, snapshot, batch->settings->hybrid);
	}
	if (format == FORMAT_TEXT && snapshot->is_off_cpu) {
		const struct report *report = snapshot->groups->report;
		enum count_state state = report_count(report, &report->total, 0, TYPE_ALL)->state;

		profiler_each_stack(profiler, 0, 0, folded_add, &stacks);
		folded_print_blocked(batch->out, &stacks, snapshot->interval_ns,
		                     state == COUNT_PARTIAL           ? ">"
		                     : snapshot->groups->estimates[0] ? "~"
		                                                      : "");
	}
}

static void emit(struct batch *batch, struct profiler *profiler)
{
	struct error error;
	int member = profiler_find_member(profiler, batch->settings->member, &error);

	batch->profile_is_due = false;
	if (member < 0 && !batch->status)
		batch->status = run_fail(member, &error);
	if (batch->status || !batch->out)
		return;

	struct profile_snapshot snapshot = profiler_snapshot(profiler, batch->settings->lines && !batch->html);

	run_say(snapshot.notices, &batch->said);
	note_states(batch, &snapshot);
	if (batch->html)
		html_add_profile(batch->html, profiler, member);
	else
		print(batch, profiler, &snapshot, member);
	profile_snapshot_free(&snapshot);
	batch->status = run_flush_output(batch->out, batch->settings);
}

/* Of all intervals that were sampled alike. */
static void conclude(struct batch *batch, struct profiler *profiler)
{
	const struct layout *layout = profiler_layout(profiler);

	if (batch->profile_is_due)
		emit(batch, profiler);
	for (size_t m = 0; layout && m < layout->members.n; m++)
		if (batch->profile_states[m])
			batch_judge(batch, &layout->members.at[m], count_state_merge(batch->profile_states[m]));
	memset(batch->profile_states, 0, sizeof(batch->profile_states));
}

static void tick(struct batch *batch, struct profiler *profiler)
{
	if (batch->profile_is_due)
		profiler_tick(profiler, settings_sums_up(batch->settings) ? AGEING_KEEP : AGEING_DROP);
}

/* A sum is settled only when it is written, since that takes time for all that it holds. */
static void load(struct batch *batch, struct profiler *profiler, const struct frame *frame)
{
	vec_each(stored, &frame->profiles) {
		if (!profiler_continues(profiler, stored)) {
			tick(batch, profiler);
			conclude(batch, profiler);
		}
		if (!profiler_load(profiler, frame, stored, NULL))
			batch->is_damaged = true;
		if (profiler_layout(profiler) && (!batch->settings->off_cpu || profiler_is_off_cpu(profiler)))
			batch->profile_is_due = batch->has_profile = true;
	}
	if (!settings_sums_up(batch->settings))
		tick(batch, profiler);
}

void batch_take_profile(struct batch *batch)
{
	struct profiler *profiler = monitor_profiler(batch->monitor);

	if (batch->settings->replay) {
		load(batch, profiler, monitor_frame(batch->monitor, 0));
	} else {
		batch->profile_is_due = batch->has_profile = true;
		run_say(profiler_notices(profiler), &batch->said);
	}
	if (batch->profile_is_due && !settings_sums_up(batch->settings))
		emit(batch, profiler);
}

void batch_finish_profile(struct batch *batch)
{
	const struct settings *settings = batch->settings;
	struct profiler *profiler = monitor_profiler(batch->monitor);
	struct error error;

	if (settings->replay)
		tick(batch, profiler);
	conclude(batch, profiler);
	if (batch->status || !settings->replay || !monitor_frame(batch->monitor, 0))
		return;
	if (batch->is_damaged)
		batch->status = run_fail(
			error_set(&error, EIO, "the recorded profile is damaged, and a part of it is left out"),
			&error);
	else if (settings->profile && !batch->has_profile)
		batch->status = run_fail(
			error_set(&error, EIO, "the recording has no %s%s\n  Record with --profile%s --record FILE.",
		                  settings->off_cpu ? "off-CPU profile" : "profile",
		                  settings->from || settings->to ? " between those times" : "",
		                  settings->off_cpu ? " --off-cpu" : ""),
			&error);
}
