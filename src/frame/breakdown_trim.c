#include "frame/breakdown_trim.h"

#include "frame/breakdown.h"
#include "frame/copy.h"

/* As parts of the interval: */
#define MINOR_SHARE 1000    /* each cause */
#define ALL_MINOR_SHARE 100 /* all those of a list together */

static int by_list(const struct breakdown *left, const struct breakdown *right)
{
	return COMPARE(left->key.kind, right->key.kind) ?: COMPARE(left->key.id.tid, right->key.id.tid)
	       ?: COMPARE(left->key.id.tid_start, right->key.id.tid_start) ?: COMPARE(left->key.cgroup, right->key.cgroup);
}

static int by_list_and_cause(const void *a, const void *b)
{
	const struct breakdown *left = a, *right = b;

	return by_list(left, right) ?: COMPARE(left->key.what, right->key.what) ?: COMPARE(left->key.object, right->key.object);
}

/* A sum needs both ends of a wait that spans intervals. */
static bool is_minor(const struct frame *frame, const struct breakdown *each)
{
	return breakdown_is_cause(each) && each->key.what != CAUSE_WAITING && each->key.what != CAUSE_THROTTLED &&
	       !each->began_earlier && each->ns < frame->interval_ns / MINOR_SHARE;
}

static void add_list(struct frame *frame, const struct breakdown *first, const struct breakdown *end)
{
	uint64_t minor_ns = 0;

	for (const struct breakdown *each = first; each < end; each++)
		minor_ns += is_minor(frame, each) ? each->ns : 0;
	for (const struct breakdown *each = first; each < end; each++) {
		struct breakdown kept = *each;

		if (each->key.kind < BREAKDOWN_PREEMPTOR)
			kept.ns = COUNT_UNKNOWN;
		if (is_minor(frame, each) && minor_ns < frame->interval_ns / ALL_MINOR_SHARE) {
			kept.key.what = CAUSE_OTHER;
			kept.key.object = 0;
			kept.pid = kept.tid = 0;
			memset(kept.name, 0, sizeof(kept.name));
		}
		frame_merge_breakdown(frame, &kept);
	}
}

void frame_trim_breakdowns(struct frame *frame)
{
	__typeof__(frame->breakdowns) all = frame->breakdowns;

	memset(&frame->breakdowns, 0, sizeof(frame->breakdowns));
	index_free(&frame->breakdown_index);
	vec_sort(&all, by_list_and_cause);
	for (size_t first = 0, end = 0; first < all.n; first = end) {
		while (end < all.n && by_list(&all.at[first], &all.at[end]) == 0)
			end++;
		add_list(frame, all.at + first, all.at + end);
	}
	vec_free(&all);
}
