// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Who had the CPU while a thread waited for it. Each CPU logs its time slices, and a wait is charged by walking back
 * through the log. What lies beyond the log, or beyond the work that one wait may take, is left to (other).
 */
#pragma once

#include "source/bpf/task_causes_tables.bpf.h"

#define PARTS_PER_WAIT 32
#define STEPS_AT_ONCE 16
#define THROTTLED_LEAST_NS 50000 /* a shorter wait is not worth the look */
#define IDLE_LEAST_NS 500000     /* a CPU wakes up sooner than this */

/* For the running task, which is leaving. Where a switch went unreported, the slice is of no one task. */
static __always_inline void log_slice(struct causes_cpu *own, __u64 task, __u64 next, __u64 now)
{
	__u32 place = (own->last + 1) & (LOGGED_SLICES - 1);
	struct logged_slice *slice = &own->log[place];

	identify_running_task(&slice->task);
	if (own->running != task)
		slice->task.tid = CAUSE_OTHER;
	slice->until = now;
	barrier();
	own->last = place;
	own->running = next;
}

GLOBAL_FUNCTION int settle_subtotal(__u32 worker, __u32 index)
{
	struct workspace *work = workspace_of(worker);

	if (!work)
		return 0;

	struct task_causes_part *subtotal = &work->walk.subtotals[index & (SUBTOTALS - 1)];
	struct task_causes_part *part = find_cause(work, TASK_CAUSES_PREEMPTOR, subtotal->task.tid, 0, 0);

	if (part) {
		part->count += subtotal->count * work->weight;
		part->ns += subtotal->ns * work->weight;
		part->task = subtotal->task;
	}
	subtotal->count = subtotal->ns = 0;
	work->walk.parts_left--;
	return 0;
}

/* The task had the CPU between these times. */
static __always_inline void charge_slice(__u32 worker, struct log_walk *walk, const struct task_identity *task,
                                         __u64 from, __u64 until)
{
	__u64 ns = time_between(larger(from, walk->from), smaller(until, walk->until));
	__u32 index = task->tid & (SUBTOTALS - 1);
	struct task_causes_part *subtotal = &walk->subtotals[index];

	if (!task->tid) {
		walk->idle_ns += ns;
		return;
	}
	ns = smaller(ns, walk->left_ns);
	if (!ns)
		return;
	if (subtotal->ns && subtotal->task.tid != task->tid)
		settle_subtotal(worker, index);
	subtotal->task = *task;
	subtotal->count += from == walk->preempted_at;
	subtotal->ns += ns;
	walk->left_ns -= ns;
}

/* Returns whether there is more. */
GLOBAL_FUNCTION int step_back(__u32 worker)
{
	struct workspace *work = workspace_of(worker);
	struct causes_cpu *logger = work ? causes_cpu(work->walk.cpu) : NULL;

	if (!logger)
		return 0;

	struct log_walk *walk = &work->walk;
	const struct logged_slice *slice = &logger->log[walk->place-- & (LOGGED_SLICES - 1)];
	__u64 from = logger->log[walk->place & (LOGGED_SLICES - 1)].until;

	if (!from || from > slice->until)
		return 0;
	charge_slice(worker, walk, &slice->task, from, slice->until);
	return from > walk->from && (__s32)walk->parts_left > 0;
}

/* A loop within a loop, since the verifier walks each turn of a function's own. */
GLOBAL_FUNCTION int take_some_steps(__u32 worker)
{
	for (int i = 0; i < STEPS_AT_ONCE; i++)
		if (!step_back(worker))
			return 0;
	return 1;
}

GLOBAL_FUNCTION int walk_log(__u32 worker, __u32 cpu, __u64 from, __u64 until)
{
	struct workspace *work = workspace_of(worker);
	struct causes_cpu *logger = causes_cpu(cpu);

	if (!work || !logger || from >= until)
		return 0;

	struct log_walk *walk = &work->walk;
	__u64 running = logger->running;

	walk->cpu = cpu;
	walk->place = logger->last;
	walk->from = from;
	walk->until = until;

	__u64 logged_until = logger->log[walk->place & (LOGGED_SLICES - 1)].until;

	if (running && logged_until < until) {
		struct task_identity task = { read_word(running + config.offsets.tid),
			                      read_word(running + config.offsets.pid),
			                      { 0 } };

		bpf_probe_read_kernel(task.name, sizeof(task.name), (const void *)(running + config.offsets.name));
		charge_slice(worker, walk, &task, logged_until, until);
	}
	for (int i = 0; i < LOGGED_SLICES / STEPS_AT_ONCE && logged_until > from; i++)
		if (!take_some_steps(worker))
			break;
	return 0;
}

GLOBAL_FUNCTION int settle_subtotals(__u32 worker)
{
	struct workspace *work = workspace_of(worker);

#pragma unroll
	for (__u32 i = 0; i < SUBTOTALS; i++)
		if (work && work->walk.subtotals[i].ns)
			settle_subtotal(worker, i);
	return 0;
}

/* For the workspace's wait. Tasks get no more than the limit leaves: they kept nobody from a CPU meanwhile. */
GLOBAL_FUNCTION int charge_preemptors(__u32 worker)
{
	struct workspace *work = workspace_of(worker);

	if (!work)
		return 0;

	const struct task_causes_wait *wait = &work->wait;
	struct log_walk *walk = &work->walk;
	__u64 from = larger(work->from, work->woken_at), until = work->until, ns = time_between(from, until);
	__u64 throttled_ns = smaller(wait->throttled_ns, ns);

	walk->preempted_at = !wait->is_blocked && wait->since >= work->from ? wait->since : 0;
	walk->left_ns = ns - throttled_ns;
	walk->idle_ns = 0;
	walk->parts_left = PARTS_PER_WAIT;
	walk_log(worker, wait->cpu, larger(from, wait->migrated_at), until);
	if (wait->migrated_at > from)
		walk_log(worker, wait->from_cpu, larger(from, wait->migrated_before),
		         smaller(until, wait->migrated_at));
	settle_subtotals(worker);
	if (wait->idle_is_throttled && walk->idle_ns >= IDLE_LEAST_NS)
		throttled_ns = larger(throttled_ns, walk->idle_ns);

	struct task_causes_part *part =
		throttled_ns ? find_cause(work, TASK_CAUSES_PREEMPTOR, CAUSE_THROTTLED, 0, 0) : NULL;

	if (part) {
		part->count += work->woken_at >= work->from;
		part->ns += throttled_ns * work->weight;
	}
	return 0;
}

static __always_inline __u64 cfs_rq_of(__u64 task)
{
	return causes.offsets.cfs_rq ? read_pointer(task + causes.offsets.cfs_rq) : 0;
}

/* The kernel adds a stretch to it when that ends. */
static __always_inline __u64 all_throttled_time(__u64 cfs_rq)
{
	return cfs_rq ? read_pointer(cfs_rq + causes.offsets.throttled_time) : 0;
}

/* For the running task, which is leaving. */
static __always_inline void note_throttling(struct task_causes_wait *wait)
{
	if (causes.offsets.cfs_rq && !config.lacks_task_btf) {
		const void *cfs_rq = FIELD(void *, bpf_get_current_task_btf(), causes.offsets.cfs_rq);

		wait->throttled_before = FIELD(__u64, cfs_rq, causes.offsets.throttled_time);
		wait->cfs_rq = (__u64)cfs_rq;
		return;
	}
	wait->cfs_rq = cfs_rq_of(bpf_get_current_task());
	wait->throttled_before = all_throttled_time(wait->cfs_rq);
}

/* For a wait that has ended. A thread that was woken on another CPU has no figure from before for the queue there. */
static __always_inline void find_throttled_time(struct task_causes_wait *wait, __u64 task, __u64 woken_at, __u64 now)
{
	wait->throttled_ns = wait->idle_is_throttled = 0;
	if (now - woken_at < THROTTLED_LEAST_NS)
		return;
	if (!wait->cfs_rq || (wait->migrated_at && wait->migrated_at <= woken_at)) {
		wait->idle_is_throttled = all_throttled_time(cfs_rq_of(task)) != 0;
		return;
	}
	wait->throttled_ns =
		smaller(time_between(wait->throttled_before, all_throttled_time(wait->cfs_rq)), now - woken_at);
	wait->idle_is_throttled = wait->throttled_ns != 0;
}

/* For a wait that goes on, between these times. Its cgroup may have been let go while it still waits for its turn. */
static __always_inline void find_throttled_time_so_far(struct task_causes_wait *wait, __u64 task, __u64 from,
                                                       __u64 until)
{
	if (causes.offsets.cfs_rq && read_word(cfs_rq_of(task) + causes.offsets.throttle_count)) {
		wait->throttled_ns = time_between(from, until);
		wait->idle_is_throttled = 0;
	} else {
		find_throttled_time(wait, task, from, until);
	}
}
