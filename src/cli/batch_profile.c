/* A profile in batch mode: one record an interval, or one for all the intervals that were sampled alike. */
#include "cli/batch.h"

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

static void emit(struct batch *batch, struct profiler *profiler)
{
	struct error error;
	int member = profiler_find_member(profiler, batch->options->output.member, &error);

	batch->profile_is_due = false;
	if (member < 0 && !batch->status)
		batch->status = run_fail(member, &error);
	if (batch->status || !batch->output.out)
		return;

	struct profile_snapshot snapshot = profiler_snapshot(profiler, batch->options->output.lines);

	run_say(snapshot.notices, &batch->said);
	note_states(batch, &snapshot);
	batch->format->profile(&batch->output, profiler, &snapshot, member);
	profile_snapshot_free(&snapshot);
	batch_after_writing(batch);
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
		profiler_tick(profiler, output_sums_up(&batch->options->output) ? AGEING_KEEP : AGEING_DROP);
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
		if (profiler_layout(profiler) &&
		    profile_kind_answers(profiler_kind(profiler),
		                         batch->options->settings.profile.kind ?: &on_cpu_profile))
			batch->profile_is_due = batch->has_profile = true;
	}
	if (!output_sums_up(&batch->options->output))
		tick(batch, profiler);
}

void batch_take_profile(struct batch *batch)
{
	struct profiler *profiler = monitor_profiler(batch->monitor);

	if (!monitor_is_live(batch->monitor)) {
		load(batch, profiler, monitor_frame(batch->monitor, 0));
	} else {
		batch->profile_is_due = batch->has_profile = true;
		run_say(profiler_notices(profiler), &batch->said);
	}
	if (batch->profile_is_due && !output_sums_up(&batch->options->output))
		emit(batch, profiler);
}

void batch_finish_profile(struct batch *batch)
{
	const struct settings *settings = &batch->options->settings;
	const struct profile_kind *wanted = settings->profile.kind;
	struct profiler *profiler = monitor_profiler(batch->monitor);
	struct error error;

	if (!monitor_is_live(batch->monitor))
		tick(batch, profiler);
	conclude(batch, profiler);
	if (batch->status || monitor_is_live(batch->monitor) || !monitor_frame(batch->monitor, 0))
		return;
	if (batch->is_damaged)
		batch->status = run_fail(
			error_set(&error, EIO, "the recorded profile is damaged, and a part of it is left out"),
			&error);
	else if (wanted && !batch->has_profile)
		batch->status =
			run_fail(error_set(&error, EIO, "the recording has no %s%s\n  Record with %s --record FILE.",
		                           wanted->noun,
		                           settings->replay.from || settings->replay.to ? " between those times" : "",
		                           wanted->options),
		                 &error);
	else if (!batch->has_profile && (batch->options->output.member || settings->profile.comm))
		batch->status = run_fail(
			error_set(&error, EINVAL, "--member and --comm are not used: the recording has no profile"),
			&error);
}
