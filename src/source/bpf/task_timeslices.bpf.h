// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The start and the end of a time slice, and to which sum its time and counts go. */
#pragma once

#include "source/bpf/task_recent.bpf.h"

/* A sample is in a sum of its stratum's, and once more in one of a random subinterval, from which the error comes. */
GLOBAL_FUNCTION int add_to_subinterval(void)
{
	struct task_counts_cpu *state = this_cpu();

	if (!EXTRA(max_overhead) || !state || state->room <= 0)
		return 0;
	state->key.subinterval = 1 + bpf_get_prandom_u32() % TASK_COUNTS_SUBINTERVALS;

	struct task_counts_sum *sum = find_sum(state);

	state->key.subinterval = 0;
	if (sum)
		add_counts(state, sum, state->read_ns);
	return 0;
}

/* For the state's key. Returns whether that has a sum now, and the task's entry its fields. */
GLOBAL_FUNCTION int add_timeslice(__u64 now)
{
	struct task_counts_cpu *state = this_cpu();

	if (!state)
		return 0;

	struct task_counts_sum *sum = find_sum(state);
	__u64 ns = now - state->since, read_ns = ns;
	int is_whole = sum != NULL;

	if (sum) {
		describe_sum(sum);
	} else {
		state->cut |= state->key.in_top ? 0 : TASK_COUNTS_MOVED;
		sum = overflow_sum(state);
	}
	state->worked |= is_work(&state->key);
	sum->cut |= state->cut;
	if (reads_fields() && state->key.tid)
		is_whole &= add_fields(state, sum, bpf_get_current_task());
	if (state->cut)
		sum = unreported_sum(state);
	sum->ns += ns;
	sum->named_at = now;
	if (EXTRA(max_overhead) && state->level) {
		read_ns = now - state->sampled_since - excess_of_sample(state, state->reading_ns);

		__s64 length = (__s64)read_ns >> TASK_COUNTS_SQUARE_SHIFT;

		sum->time_slices++;
		sum->samples += state->is_read;
		sum->squares += state->is_read * length * length;
	}
	if (state->is_read)
		add_counts(state, sum, read_ns);
	state->read_ns = read_ns;
	return is_whole;
}

/* A sample is judged as it would have been without its readings. */
static __always_inline int is_long(const struct task_counts_cpu *state, __u64 now)
{
	return now >=
	       LONG_TIMESLICE_NS + (state->is_read ? state->sampled_since + least_of(state->reading_ns) : state->since);
}

/* Of the time slice that is ending; and whether that is owed, and cut. Returns false if it was not watched. */
GLOBAL_FUNCTION int find_key(__u64 now, int moves_itself)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 ids = bpf_get_current_pid_tgid(), task = bpf_get_current_task();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);

	if (!state)
		return 0;
	state->cut = came_unreported(state, task) ? TASK_COUNTS_UNREPORTED : 0;
	if (state->cut)
		note_unreported_leaving(state);
	else if (!state->watching)
		return state->owed = 0;
	state->changes = count_changes(state, task);
	begin_key(state, cpu, ids, task);
	if (EXTRA(max_overhead) && state->level) {
		state->key.stratum = state->level | (is_long(state, now) ? TASK_COUNTS_LONG : 0);
		state->key.subinterval = 0;
	}
	state->owed = is_candidate(ids, task);
	if (state->owed && EXTRA(follows_cgroups) && ids) {
		find_cgroup(state, task, bpf_map_lookup_elem(&tasks, &task), moves_itself);
		state->owed = may_be_in_top(state);
	}
	return 1;
}

/*
 * Gives the running task what was counted since it came on. If its time slice is read, the reading has been taken. The
 * steps are called from here and not from each other, since their stacks would add up to more than is allowed.
 */
GLOBAL_FUNCTION int end_timeslice(__u64 now, int moves_itself)
{
	struct task_counts_cpu *state = this_cpu();

	if (!state || !find_key(now, moves_itself))
		return 0;

	int is_sample = EXTRA(max_overhead) && state->level && state->is_read;

	if (!state->owed) {
		/* A narrow scope has its verdicts for the tasks outside it. */
		return keep_recent(now, !config.narrow && !state->cut && !moves_itself);
	}
	if (is_sample)
		correct_sample();

	int is_whole = add_timeslice(now) && !state->cut;

	if (is_whole && is_sample)
		add_to_subinterval();
	return keep_recent(now, is_whole && !moves_itself &&
	                                (state->key.cgroup || !state->key.tid || !EXTRA(follows_cgroups)));
}

/* One that is read, of the running task. The reading has been taken. */
static __always_inline void restart_timeslice(struct task_counts_cpu *state, __u64 task, __u64 now)
{
	state->running = task;
	state->since = now;
	state->moves = moves;
	state->watching = state->is_read = state->has_fields = 1;
	state->level = state->recent = 0;
	if (reads_fields() && task != state->idle)
		read_fields(state->fields, task);
}

/*
 * At a switch. If it is read, so are the counters, unless that has just been done; but a sample is begun last of all.
 */
static __always_inline void start_timeslice(struct task_counts_cpu *state, __u32 cpu, __u64 task, __u64 now)
{
	__u32 place, has_reading = state->is_read;
	struct task_counts_recent *entry = find_recent(cpu, task, &place);

	state->since = now;
	state->moves = moves;
	state->watching = state->needs_flush = state->is_read = 1;
	state->level = state->recent = 0;
	/* In the scope of a cgroup, it may have run outside since. */
	if (entry && entry->is_valid && (!RARE(by_cgroup) || entry->changes == count_changes(state, task)))
		state->recent = place + 1;
	if (is_past_bound(state) && EXTRA(max_overhead))
		choose_level(state, entry, now);
	barrier();
	if (!state->level && !has_reading)
		take_reading();
	state->has_fields = 0;
	if (state->recent && !RARE(misses_timeslices))
		return;
	state->has_fields = 1;
	if (reads_fields() && task != state->idle)
		read_fields(state->fields, task);
}
