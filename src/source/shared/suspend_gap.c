#include "source/shared/suspend_gap.h"

#include "base/clock.h"
#include "event/attr_kinds.h"
#include "machine/suspend.h"

static bool group_survives(const struct plan_group *group, bool follows_task)
{
	vec_each(instance, &group->instances)
		vec_each(slot, &instance->slots)
			if (!attr_survives_suspend(&slot->attr, follows_task))
				return false;
	return true;
}

static void clear_counters(const struct layout *layout, size_t g, uint64_t *counts)
{
	const struct layout_group *group = &layout->groups.at[g];

	for (int m = group->first; m < group->first + group->n_members; m++)
		if (layout->members.at[m].kind == MEMBER_COUNTER)
			counts[m] = 0;
}

static void miss_group(struct frame *frame, size_t at, size_t g)
{
	const struct slice *slice = &frame->slices.at[at];
	struct slice_key key = slice->key;
	uint64_t enabled = slice_times(frame, slice)[g].enabled;

	slice_times(frame, slice)[g] = (struct group_time){ 0 };
	clear_counters(frame->layout, g, slice_counts(frame, slice));
	for (const struct subinterval *part = frame_subinterval(frame, slice->subinterval); part;
	     part = frame_subinterval(frame, part->next)) {
		subinterval_samples(frame, part)[g] = (struct group_sample){ 0 };
		clear_counters(frame->layout, g, subinterval_counts(frame, part));
	}
	key.flags = SLICE_MISSED;
	slice_times(frame, frame_add_slice(frame, key))[g].enabled += enabled;
}

/*
 * A frozen task's own counters are off the PMU, and safe. But the task that suspends the machine stays on its CPU, and
 * nothing tells which one that was. BPF shares out the counters of whole CPUs.
 */
static bool tasks_were_frozen(const struct frame *frame, const struct source_setup *setup)
{
	return frame->source != SOURCE_BPF && setup->scope->command && !suspend_is_permitted();
}

void suspend_gap_mark(struct frame *frame, const struct source_setup *setup, uint64_t suspended_ns)
{
	bool spares_tasks = tasks_were_frozen(frame, setup), has_missed = false;

	for (size_t at = 0, n_slices = frame->slices.n; at < n_slices; at++) {
		struct slice_key key = frame->slices.at[at].key;
		bool is_task = key.kind == SLICE_TASK || key.kind == SLICE_OTHER;

		if (key.flags || (is_task && spares_tasks))
			continue;
		for (size_t g = 0; g < frame->layout->groups.n; g++) {
			if (!slice_times(frame, &frame->slices.at[at])[g].enabled ||
			    group_survives(&setup->plan->groups.at[g], is_task))
				continue;
			miss_group(frame, at, g);
			has_missed = true;
		}
	}
	notices_add(&frame->notices, has_missed ? NOTICE_PROBLEM : NOTICE_INFO,
	            "the machine was suspended for %.1f s, which is no part of the elapsed time%s",
	            (double)suspended_ns / NS_PER_SECOND,
	            has_missed ? "; counters that run on or are reset meanwhile are left out of that interval" : "");
}
