#include "frame/check.h"

#include "base/clock.h"
#include "frame/report.h"

/* The scheduler's clocks lag by a tick, which is this long at the slowest rate. */
#define TICK_NS (10 * NS_PER_MS)
#define SLACK_SHARE 100

struct check {
	struct frame *frame;
	uint64_t *task_ns, *cpu_ns; /* by their places in the frame */
	bool skewed, failed;
};

uint64_t frame_check_slack(uint64_t interval_ns)
{
	return TICK_NS + interval_ns / SLACK_SHARE;
}

/* The launch source's one task is a command and all its descendants, and short-lived tasks may be folded into one. */
static uint64_t tasks_in(const struct frame *frame, const struct slice *slice)
{
	const struct task *fold = id_is_folded(slice->key.tid) ? frame_task(frame, slice_task(&slice->key)) : NULL;

	if (fold)
		return MAX(fold->folded, 1);
	return frame->source == SOURCE_LAUNCH && slice->key.kind == SLICE_TASK ? MAX(frame->cpus.n, 1) : 1;
}

static uint64_t *task_time(const struct check *check, const struct slice *slice)
{
	const struct task *task =
		slice->key.kind == SLICE_TASK ? frame_task(check->frame, slice_task(&slice->key)) : NULL;

	return task ? &check->task_ns[task - check->frame->tasks.at] : NULL;
}

static uint64_t *cpu_time(const struct check *check, const struct slice *slice)
{
	const struct frame_cpu *cpu = slice->key.kind == SLICE_TASK ? frame_cpu(check->frame, slice->key.cpu) : NULL;

	return cpu ? &check->cpu_ns[cpu - check->frame->cpus.at] : NULL;
}

static uint64_t longest_enabled(const struct frame *frame, const struct slice *slice)
{
	uint64_t ns = 0;

	for (size_t g = 0; g < frame->layout->groups.n; g++)
		ns = MAX(ns, slice_times(frame, slice)[g].enabled);
	return ns;
}

/* The slice is part of something that took `ns`, and can have taken from `least` to `most`. */
static void hold(struct check *check, struct slice *slice, uint64_t ns, uint64_t least, uint64_t most)
{
	uint64_t off = MAX(since(ns, most), since(least, ns));
	uint64_t slack = frame_check_slack(check->frame->interval_ns);

	if (!ns || off <= slack)
		return;
	if (off - slack <= check->frame->skew_ns) {
		slice->is_skewed = check->skewed = true;
	} else {
		slice->excess = MAX(slice->excess, (float)MIN((double)off / (double)ns, 1.0));
		check->failed = true;
	}
}

static void check_counts(struct check *check, bool is_sum)
{
	struct frame *frame = check->frame;
	uint64_t interval_ns = frame->interval_ns, *ns;

	vec_each(slice, &frame->slices) {
		slice->excess = 0;
		slice->is_skewed = false;
		if (!slice->key.flags && (ns = task_time(check, slice)))
			*ns += slice->cpu_ns;
		if (!slice->key.flags && (ns = cpu_time(check, slice)))
			*ns += slice->cpu_ns;
	}
	vec_each(slice, &frame->slices) {
		if (slice->key.flags)
			continue;
		if ((ns = task_time(check, slice)))
			hold(check, slice, *ns, 0, interval_ns * tasks_in(frame, slice));
		if ((ns = cpu_time(check, slice)))
			hold(check, slice, *ns, 0, interval_ns);

		bool is_always_on = slice->key.kind == SLICE_CPU || slice->key.kind == SLICE_UNCORE;

		if (is_always_on || slice->key.kind == SLICE_IDLE)
			hold(check, slice, longest_enabled(frame, slice), is_always_on && !is_sum ? interval_ns : 0,
			     interval_ns);
	}
}

/* User and system time are each rounded to a tick. */
static void check_time(struct check *check, size_t at, size_t m)
{
	struct frame *frame = check->frame;
	struct slice *slice = &frame->slices.at[at];
	struct slice_key key = slice->key;
	uint64_t *ns = &slice_counts(frame, slice)[m];

	if ((key.kind != SLICE_TASK && key.kind != SLICE_CPU) || (key.flags & SLICE_ERROR) || *ns == COUNT_UNKNOWN)
		return;

	uint64_t over = since(*ns, frame->interval_ns * tasks_in(frame, slice) + frame_check_slack(frame->interval_ns));

	if (over <= TICK_NS + frame->skew_ns) {
		slice->is_skewed |= over && frame->source == SOURCE_BPF;
		check->skewed |= slice->is_skewed;
		return;
	}
	*ns = 0;
	key.flags = SLICE_MISSED;
	slice_counts(frame, frame_add_slice(frame, key))[m] = COUNT_UNKNOWN;
	notices_add(&frame->notices, NOTICE_PROBLEM, "%s is left out where it came to more than the interval",
	            frame->layout->members.at[m].name);
}

static void check_witnesses(struct frame *frame)
{
	struct report *report = report_build(frame, NULL, &(struct query){ .view = VIEW_SOCKET, .only_time = true });

	for (int m = 0; m < (int)frame->layout->members.n; m++)
		if (report_count(report, &report->total, m, TYPE_ALL)->evidence == EVIDENCE_BIASED)
			notices_add(&frame->notices, NOTICE_PROBLEM,
			            "the estimates are biased: groups that count the same event disagree by more than "
			            "their errors, so the work may be in step with the multiplexing");
	report_free(report);
}

void frame_check(struct frame *frame, bool is_sum)
{
	struct check check = { .frame = frame,
		               .task_ns = mem_alloc(frame->tasks.n, sizeof(uint64_t)),
		               .cpu_ns = mem_alloc(frame->cpus.n, sizeof(uint64_t)) };

	check_counts(&check, is_sum);
	for (size_t m = 0; m < frame->layout->members.n; m++)
		for (size_t at = 0; member_is_task_time(&frame->layout->members.at[m]) && at < frame->slices.n; at++)
			check_time(&check, at, m);
	if (frame->subintervals.n)
		check_witnesses(frame);
	if (check.skewed)
		notices_add(&frame->notices, NOTICE_INFO,
		            "a slow reading made some rows' time longer or shorter than the interval, so their rates "
		            "are estimates");
	if (check.failed)
		notices_add(&frame->notices, NOTICE_PROBLEM,
		            "some counts cover a time that does not fit their interval, and are marked as estimates");
	free(check.task_ns);
	free(check.cpu_ns);
}
