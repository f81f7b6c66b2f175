// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The programs that follow each thread from running to blocked, to the run queue and back. They are loaded only for
 * members that need them. The run queue's lock keeps one thread's switches and wake-ups in order.
 */
#pragma once

#include "source/bpf/task_calls.bpf.h"
#include "source/bpf/task_reasons.bpf.h"
#include "source/bpf/task_waits_sampling.bpf.h"

/* Notes the running task's cgroup and user, which change seldom. */
static __always_inline void place_waits(struct task_waits *known)
{
	__u32 was_placed = known->moves, admitted;
	__u64 cgroup = known->cgroup;

	if (was_placed == (__u32)moves && !RARE(by_user) && !RARE(by_cgroup))
		return;
	if (was_placed != (__u32)moves) {
		known->moves = moves;
		known->cgroup = EXTRA(follows_cgroups) ? bpf_get_current_cgroup_id() : 0;
	}
	admitted = (!RARE(by_user) || (__u32)bpf_get_current_uid_gid() == config.uid) &&
	           (!RARE(by_cgroup) || bpf_current_task_under_cgroup(&top_cgroup, 0) == 1);
	if (was_placed && (cgroup != known->cgroup || admitted != known->admitted))
		known->changed_at = bpf_ktime_get_ns();
	known->admitted = admitted;
}

/* For the running task, whose state was `was`. */
GLOBAL_FUNCTION int end_waits(__u32 was, __u64 now)
{
	__u64 task = bpf_get_current_task();
	struct task_waits *known = bpf_map_lookup_elem(&waits, &task);

	if (!known)
		return 0;

	struct task_waits_key key = { task, known->first_at };

	change_state(known, now, was, TASK_WAITS_DEAD);
	if (RARE(follows_syscalls) && known->call >= 0)
		end_call(task, known->call, now);
	if (bpf_map_update_elem(&exits, &key, known, BPF_ANY))
		__sync_fetch_and_add(&shared.lost_exits, 1);
	bpf_map_delete_elem(&waits, &task);
	return 0;
}

GLOBAL_FUNCTION int meet_at_switch(__u64 task, __u64 now, __u32 state)
{
	struct task_counts_cpu *all = after_last_cpu();

	return EXTRA(follows_waits) && all && meet(all, task, now, state);
}

static __always_inline struct task_waits *find_or_meet(__u64 task, __u64 now, __u32 state)
{
	struct task_waits *known = bpf_map_lookup_elem(&waits, &task);

	return known || !meet_at_switch(task, now, state) ? known : bpf_map_lookup_elem(&waits, &task);
}

static __always_inline __u32 reason_for(__u32 state)
{
	return config.finds_reasons ? find_reason(state) & STATE_MASK : WAIT_UNSURE;
}

/* For the running task. With no `next`, it goes on running. */
static __always_inline void leave_cpu(struct task_counts_cpu *own, __u64 task, __u64 next, int preempted, __u64 now)
{
	struct task_waits *known = find_or_meet(task, now, WAIT_RUNNING);

	if (!known)
		return;

	int was_unfollowed = state_of(known) == WAIT_UNFOLLOWED && samples_waits();

	if (was_unfollowed)
		end_stretch(now);
	own->overhead.has_followed = 1;

	__u32 was = state_of(known) == WAIT_RUNNING ? WAIT_RUNNING : WAIT_UNREPORTED;
	__u32 state = preempted || !next ? 0 : OWN_FIELD(__u32, config.offsets.state);

	place_waits(known);
	if (own->passage && config.has_copies)
		known->last_passage = own->passage;
	if (own->may_have_skipped)
		note_skipped_calls(known, now);
	if (state & TASK_DEAD) {
		end_waits(was, now);
		return;
	}
	known->tid = OWN_FIELD(__u32, config.offsets.tid);
	if ((is_past_bound(own) || known->sampling.to_skip) && next && !was_unfollowed && begin_stretch(was, now))
		return;

	__u32 runnable = next ? WAIT_RUNQUEUE : WAIT_RUNNING;

	change_state(known, now, was, state ? reason_for(state) : runnable);
	if (next && shared.wants_breakdown) {
		own->followed.left = task;
		own->followed.weight = known->sampling.weight;
	}
}

static __always_inline void take_cpu(struct task_counts_cpu *own, __u64 task, __u64 now)
{
	struct task_waits *known = find_or_meet(task, now, WAIT_RUNQUEUE);

	if (!known || state_of(known) == WAIT_UNFOLLOWED)
		return;
	if (state_of(known) != WAIT_RUNQUEUE) {
		change_state(known, now, WAIT_UNREPORTED, WAIT_RUNNING);
		return;
	}

	__u64 ns = time_in_state(known, now), reading = shared.reading, side = reading & 1;

	change_state(known, now, WAIT_RUNQUEUE, WAIT_RUNNING);
	if (known->longest_reading[side] != (__u32)reading || known->longest[side] < ns)
		known->longest[side] = ns;
	known->longest_reading[side] = reading;
	if (!shared.wants_breakdown)
		return;
	own->followed.came = task;
	own->followed.first_at = known->first_at;
	own->followed.waited_ns = ns;
}

/* For leave_cpu. */
static __always_inline void note_passage_and_pins(struct task_counts_cpu *state, __u64 task, __u64 next)
{
	state->passage = state->last_edge & PASSAGE_MASK;
	state->may_have_skipped = note_pinned_tasks(state, task, next);
}

/* With no `next` it is a flush, and the task goes on running. `now` is 0 if the clock has not been read. */
static __always_inline void switch_waits(struct task_counts_cpu *state, __u64 task, __u64 next, int preempted,
                                         __u64 now)
{
	if (RARE(follows_syscalls))
		note_passage_and_pins(state, task, next);
	if (may_be_followed(state, task) && !(is_past_bound(state) && next && skips_next_wait(task)))
		leave_cpu(state, task, next, preempted, now = now ?: bpf_ktime_get_ns());
	if (!next)
		return;
	if (may_be_followed(state, next) && !find_skipping(next)) {
		now = now ?: bpf_ktime_get_ns();
		state->overhead.has_followed = 1;
		take_cpu(state, next, now);
	}
	if (shared.wants_breakdown)
		state->followed.at = now ?: bpf_ktime_get_ns();
}

/* The first CPU that is flushed ends the interval for all waits. */
GLOBAL_FUNCTION int begin_reading(__u32 side)
{
	if ((shared.reading & 1) == side)
		return 0;
	shared.moves = moves;
	shared.reading = (bpf_ktime_get_ns() & ~1ULL) | side;
	return 0;
}

/* Runs in the task that has just come on, for the kernels that do not report every switch. */
static __always_inline void note_arrival(struct task_counts_cpu *state, __u64 task, __u64 now)
{
	note_pinned_arrival(state, task);
	if (EXTRA(follows_waits) && may_be_followed(state, task))
		take_cpu(state, task, now);
}

/* Argument: the task. It may not have left its CPU yet, or may have been preempted on its way to sleep. */
SEC("raw_tp/sched_wakeup")
int on_wakeup(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];

	if (find_skipping(task))
		return 0;

	__u32 cpu = bpf_get_smp_processor_id();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu), *all = after_last_cpu();

	if (!state || !all || !may_be_followed(state, task))
		return 0;

	__u64 now = bpf_ktime_get_ns();
	struct task_waits *known = bpf_map_lookup_elem(&waits, &task);

	if (!known && (known = meet(all, task, now, WAIT_UNSURE)) && config.finds_reasons)
		known->facts_before = find_stall_facts(task);
	if (!known || state_of(known) >= WAIT_RUNQUEUE)
		return 0;

	__u64 ns = time_in_state(known, now);

	add_sampled_wait(&known->sampling, state_of(known), ns);
	change_state(known, now, state_of(known), WAIT_RUNQUEUE);
	state->overhead.has_followed = 1;
	add_cost(state, now, is_timed(state), 0);
	return 0;
}

/* For a task whose entry in `tasks` has just been made: a child, or a command at its exec. */
static __always_inline void start_waits(__u64 task, int is_chosen, __u32 state)
{
	struct task_counts_cpu *all = after_last_cpu();

	stop_skipping(task);
	/* Before the first reading, its switches may not be followed yet. */
	if (EXTRA(follows_waits) && all && shared.reading && is_chosen)
		add_waits(all, task, ids_of(task), bpf_ktime_get_ns(), TASK_WAITS_BORN, state);
}
