#include "frame/sleepers.h"

#include "frame/aggr.h"
#include "frame/task_stats.h"

static bool has_any(const struct frame *frame, const struct slice *slice, unsigned members)
{
	for (size_t m = 0; !slice->key.flags && m < frame->layout->members.n; m++)
		if ((members & MEMBER_BIT(frame->layout->members.at[m].kind)) && slice_counts(frame, slice)[m])
			return true;
	return false;
}

static void add_thread(struct index *threads, const struct slice *slice)
{
	struct task_id id = slice_task(&slice->key);

	index_add(threads, &id, sizeof(id), 0);
}

struct index sleepers_find(const struct frame *frame, struct row_key within)
{
	struct index awake = { 0 }, sleepers = { 0 };

	if (!(task_stats_wanted(frame->layout) & MEMBERS_OF_BLOCKING))
		return sleepers;
	vec_each(slice, &frame->slices)
		if (slice->key.kind == SLICE_TASK && (slice->cpu_ns || has_any(frame, slice, MEMBERS_OF_RUNQUEUE)) &&
		    aggr_is_within(frame, &slice->key, within))
			add_thread(&awake, slice);
	vec_each(slice, &frame->slices)
		if (awake.n && slice->key.kind == SLICE_TASK && !sleepers_have(&awake, slice) &&
		    has_any(frame, slice, MEMBERS_OF_BLOCKING) && aggr_is_within(frame, &slice->key, within))
			add_thread(&sleepers, slice);
	index_free(&awake);
	return sleepers;
}

bool sleepers_have(const struct index *sleepers, const struct slice *slice)
{
	struct task_id id = slice_task(&slice->key);

	return sleepers->n && slice->key.kind == SLICE_TASK && index_find(sleepers, &id, sizeof(id)) != INDEX_NONE;
}
