// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Breaks each wait down: how long it was, who ended it, what it was on, and who had the CPU meanwhile.
 *
 * These programs are loaded only while that is wanted. They share the tables of task_counts.bpf.c, run after its
 * programs, and follow the switches that those do. A wait is charged when its thread has a CPU again. The part of it
 * that lies before a reading is the loader's to charge.
 */
#include "source/bpf/task_objects.bpf.h"
#include "source/bpf/task_preemptors.bpf.h"
#include "source/bpf/task_waits_sampling.bpf.h"
#include "source/bpf/task_wakers.bpf.h"

/* A longer wait stands for itself alone: a sample of waits that are mostly short says little of how rare it is. */
#define WEIGHTED_MOST_NS 1000000

char licence[] SEC("license") = "Dual MIT/GPL";

/* Four to each power of two. */
static __always_inline __u32 bucket_of(__u64 ns)
{
	__u64 power = log2_of(ns | 4);

	return 4 * power + (ns >> (power - 2) & 3);
}

static __always_inline __u32 weight_of(const struct task_causes_wait *wait, __u64 ns)
{
	return wait->weight && ns <= WEIGHTED_MOST_NS ? wait->weight : 1;
}

/* For a wait that has ended, of this length. */
static __always_inline struct task_causes_part *count_wait(struct workspace *work, __u32 kind, __u32 what, __u64 object,
                                                           __u64 ns)
{
	struct task_causes_part *part = find_cause(work, kind, what, object, bucket_of(ns));

	if (part) {
		part->waits += ns != 0;
		part->waits_ns += ns;
	}
	return part;
}

/* If it was a blocked wait, and ended since the workspace's `from`. */
static __always_inline void charge_waker(struct workspace *work, const struct task_causes_wait *wait)
{
	if (!wait->since || !wait->is_blocked || work->woken_at <= work->from)
		return;

	__u64 ns = time_between(wait->since, work->woken_at), weight = weight_of(wait, ns);
	__u32 what = causes.follows_wakers ? wait->waker.tid ?: CAUSE_OTHER : 0;
	struct task_causes_part *part = count_wait(work, TASK_CAUSES_WAKER, what, wait->object, ns);

	if (!part)
		return;
	part->count += weight;
	part->ns += weight * smaller(ns, work->woken_at - work->from);
	part->longest_ns = larger(part->longest_ns, ns);
	part->task = wait->waker;
	part->began_earlier |= wait->since < work->from;
}

/* For a wait that has just ended on this CPU. Most lie within its last time slice, and need no walk through the log. */
static __always_inline void charge_run_queue(__u32 cpu, struct causes_cpu *own, const struct task_causes_wait *wait)
{
	struct workspace *work = &own->work;
	const struct task_identity *last = &own->log[own->last & (LOGGED_SLICES - 1)].task;
	__u64 began = own->log[(own->last - 1) & (LOGGED_SLICES - 1)].until, ns = work->until - work->woken_at;
	int is_within = began && larger(larger(began, work->from), wait->migrated_at) <= work->woken_at &&
	                !wait->idle_is_throttled;
	struct task_causes_part *part = count_wait(work, TASK_CAUSES_PREEMPTOR, is_within ? last->tid : 0, 0, ns);

	work->weight = weight_of(wait, ns);
	if (!is_within) {
		work->wait = *wait;
		charge_preemptors(cpu);
	} else if (part) {
		part->count += !wait->is_blocked && wait->since == began ? work->weight : 0;
		part->ns += work->weight * ns;
		part->task = *last;
	}
}

/* For the running task. */
GLOBAL_FUNCTION int begin_wait(__u32 cpu, __u64 now, __u32 state, __u32 weight)
{
	__u64 task = bpf_get_current_task();
	struct task_causes_thread *thread = find_or_add_thread(task);

	if (!thread)
		return 0;

	struct task_causes_wait *wait = &thread->wait;

	thread->tid = bpf_get_current_pid_tgid();
	wait->migrated_at = wait->migrated_before = 0;
	wait->weight = weight;
	wait->is_blocked = state != 0;
	wait->is_for_disk = (state & TASK_UNINTERRUPTIBLE) && has_bit(task, &config.offsets.iowait);
	note_throttling(wait);
	if (causes.finds_objects && state)
		find_object(cpu, thread, task, state, 1);
	barrier();
	wait->since = now;
	return 0;
}

GLOBAL_FUNCTION int end_wait(__u32 cpu, __u64 task, __u64 first_at, __u64 woken_at, __u64 now)
{
	struct causes_cpu *own = causes_cpu(cpu);
	struct task_causes_thread *thread = find_or_add_thread(task);
	__u64 reading = shared.reading;

	if (!own || !thread)
		return 0;

	struct workspace *work = &own->work;
	struct task_causes_wait *wait = &thread->wait;

	/* One that the other programs meet only now has been waiting all along. */
	if (first_at == now && thread->runnable_at)
		woken_at = thread->runnable_at;
	wait->cpu = cpu;
	find_throttled_time(wait, task, woken_at, now);
	if ((wait->since ?: woken_at) < reading) {
		thread->crossed = *wait;
		thread->crossed.throttled_ns = time_between(now - reading, wait->throttled_ns);
		barrier();
		thread->crossed_reading = reading;
		barrier();
	}
	work->key.thread = task_causes_thread_key(task, first_at);
	work->side = reading & 1;
	work->from = reading;
	work->woken_at = woken_at;
	work->until = now;
	charge_waker(work, wait);
	charge_run_queue(cpu, own, wait);
	wait->since = wait->waker.tid = wait->cfs_rq = wait->weight = 0;
	return 0;
}

/* Arguments: preempt, prev, next. */
SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 task = context->args[1], next = context->args[2];
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);
	struct causes_cpu *own = causes_cpu(cpu);

	if (!state || !own)
		return 0;

	struct task_waits_switch *followed = &state->followed;
	__u64 now = followed->at;
	int is_followed = followed->left == task || followed->came == next, timed = is_followed && is_timed(state);
	__u64 began = timed || (is_followed && is_past_bound(state)) ? bpf_ktime_get_ns() : 0;
	__u32 task_state = context->args[0] ? 0 : OWN_FIELD(__u32, config.offsets.state);

	/* No interrupt is under way, whatever went unreported. */
	own->in_interrupt = own->in_timer = own->softirq = 0;
	log_slice(own, task, next, now);
	if (task_state & TASK_DEAD)
		bpf_map_delete_elem(&threads, &task);
	else if (followed->left == task)
		begin_wait(cpu, now, task_state, followed->weight);
	if (followed->came == next)
		end_wait(cpu, next, followed->first_at, now - followed->waited_ns, now);
	followed->left = followed->came = 0;
	if (began) {
		state->overhead.has_followed = 1;
		add_cost(state, began, timed, 0);
	}
	return 0;
}

/* Argument: the task. Unlike sched_wakeup it runs in the waker, and perhaps just before the task has left its CPU. */
SEC("raw_tp/sched_waking")
int on_waking(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];

	if (find_skipping(task))
		return 0;

	struct task_causes_thread *thread = bpf_map_lookup_elem(&threads, &task);
	struct causes_cpu *own = this_causes_cpu();

	if (!thread || !own)
		return 0;
	if (causes.follows_wakers)
		identify_waker(own, thread);
	/* What its cgroup was throttled while it slept is no part of the wait for a CPU. */
	if (thread->wait.throttled_before)
		thread->wait.throttled_before = all_throttled_time(thread->wait.cfs_rq);
	return 0;
}

/* Argument: the task, which is still on the CPU that it leaves. */
SEC("raw_tp/sched_migrate_task")
int on_migration(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	struct task_causes_thread *thread = find_skipping(task) ? NULL : bpf_map_lookup_elem(&threads, &task);

	if (!thread)
		return 0;
	thread->wait.migrated_before = thread->wait.migrated_at;
	thread->wait.migrated_at = bpf_ktime_get_ns();
	thread->wait.from_cpu = read_word(task + causes.offsets.wake_cpu);
	return 0;
}

/* The rest are attached to nothing. The loader runs them, with the arguments that each names. */

/* On each CPU, whose running task may never switch. */
SEC("raw_tp")
int begin_log(struct bpf_raw_tracepoint_args *context __attribute__((unused)))
{
	struct causes_cpu *own = this_causes_cpu();

	if (own && !own->running)
		log_slice(own, bpf_get_current_task(), bpf_get_current_task(), bpf_ktime_get_ns());
	return 0;
}

/* An offset in the stack, a system call and its first argument. Returns whether the caller's registers are there. */
SEC("raw_tp")
int has_registers(struct bpf_raw_tracepoint_args *context)
{
	__u64 registers = read_pointer(bpf_get_current_task() + causes.offsets.stack) + context->args[0];

	return read_word(registers + config.offsets.syscall) == context->args[1] &&
	       read_pointer(registers + config.offsets.first_argument) == context->args[2];
}

/* A task, its tid, and since when it is known to be blocked: for a wait whose beginning was not followed. */
SEC("raw_tp")
int meet_sleeper(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	__u32 state = read_word(task + config.offsets.state), tid = context->args[1];

	if (!state || (state & TASK_DEAD) || read_word(task + config.offsets.tid) != tid)
		return 0;

	struct task_causes_thread *thread = find_or_add_thread(task);

	if (!thread || thread->wait.since)
		return 0;
	thread->tid = tid;
	thread->wait.is_blocked = 1;
	thread->wait.is_for_disk = (state & TASK_UNINTERRUPTIBLE) && has_bit(task, &config.offsets.iowait);
	if (causes.finds_objects)
		find_object(config.n_cpus, thread, task, state, 0);
	barrier();
	thread->wait.since = context->args[2];
	return 0;
}

/* A task, and since when it is known to be runnable. If it has a CPU, its next wait undoes this. */
SEC("raw_tp")
int meet_runnable(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0], cfs_rq = cfs_rq_of(task);
	struct task_causes_thread *thread = find_or_add_thread(task);

	if (!thread || thread->wait.since)
		return 0;
	thread->runnable_at = context->args[1];
	thread->wait.throttled_before = all_throttled_time(cfs_rq);
	thread->wait.cfs_rq = cfs_rq;
	return 0;
}

/* A task and its key, when it became runnable, and the last two readings: for one that had no CPU at the last. */
SEC("raw_tp")
int charge_runnable(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0], reading = context->args[4];
	struct workspace *work = workspace_of(config.n_cpus);
	struct task_causes_thread *thread = find_or_add_thread(task);

	if (!work || !thread)
		return 0;
	work->wait = thread->wait;
	work->wait.cpu = read_word(task + causes.offsets.wake_cpu);
	work->key.thread = context->args[1];
	work->woken_at = context->args[2];
	work->from = context->args[3];
	find_throttled_time_so_far(&work->wait, task, larger(work->woken_at, work->from), reading);
	barrier();
	/* What is charged now must not be charged again when the wait ends. */
	if (thread->crossed_reading == reading)
		work->wait = thread->crossed;
	else if (thread->wait.cfs_rq)
		thread->wait.throttled_before += work->wait.throttled_ns;
	work->side = work->from & 1;
	work->until = reading;
	work->weight = 1;
	charge_waker(work, &work->wait);
	charge_preemptors(config.n_cpus);
	return 0;
}
