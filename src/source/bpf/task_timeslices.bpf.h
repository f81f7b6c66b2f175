// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The start and the end of a time slice, and to which sum its time and counts go. */
#pragma once

#include "source/bpf/task_sampling.bpf.h"

/* Fills in the rest of the key. `entry` is the task's if nothing has changed since that was kept, or else NULL. */
static __always_inline int find_key(struct task_counts_cpu *state, const struct task_counts_recent *entry, __u64 task,
                                    int moves_itself)
{
	if (!config.follows_cgroups || !state->key.tid)
		return 1;
	/* A task is in its new cgroup a moment before on_move tells of that. */
	if (entry && entry->key.birth == state->key.birth && entry->key.cgroup == bpf_get_current_cgroup_id()) {
		state->key.cgroup = entry->key.cgroup;
		state->key.in_top = entry->key.in_top;
	} else {
		find_cgroup(state, task, bpf_map_lookup_elem(&tasks, &task), moves_itself);
	}
	return may_be_in_top(state);
}

/* A sample is in a sum of its stratum's, and once more in one of a random subinterval, from which the error comes. */
__attribute__((noinline)) int add_to_subinterval(__u64 read_ns)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);

	if (!config.max_overhead || !state || state->room <= 0)
		return 0;
	state->key.subinterval = 1 + bpf_get_prandom_u32() % TASK_COUNTS_SUBINTERVALS;

	struct task_counts_sum *sum = find_sum(state);

	state->key.subinterval = 0;
	if (sum)
		add_counts(state, sum, read_ns);
	return 0;
}

/* For the state's key. Returns whether that has a sum now, and the task's entry its fields. */
__attribute__((noinline)) int add_timeslice(__u64 now, int fields_may_differ)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);

	if (!state)
		return 0;

	struct task_counts_sum *sum = find_sum(state);
	__u64 ns = now - state->since, read_ns = ns;
	int is_whole = sum != NULL;

	if (!sum) {
		state->cut |= state->key.in_top ? 0 : TASK_COUNTS_MOVED;
		sum = overflow_sum(state);
	}
	state->worked |= state->key.tid;
	sum->cut |= state->cut;
	if (reads_fields() && state->key.tid && (fields_may_differ || !sum->named_at))
		is_whole &= add_fields(state, sum, bpf_get_current_task());
	if (state->cut)
		sum = unreported_sum(state);
	sum->ns += ns;
	sum->named_at = now;
	if (config.max_overhead && state->level) {
		read_ns = now - state->sampled_since - least_of(state->reading_ns);

		__s64 length = (__s64)read_ns >> TASK_COUNTS_SQUARE_SHIFT;

		sum->time_slices++;
		sum->samples += state->is_read;
		sum->squares += state->is_read * length * length;
	}
	if (!state->is_read)
		return is_whole;
	add_counts(state, sum, read_ns);
	if (config.max_overhead && state->level && is_whole && !state->cut)
		add_to_subinterval(read_ns);
	return is_whole;
}

/* Gives the running task what was counted since it came on. If its time slice is read, the reading has been taken. */
__attribute__((noinline)) int end_timeslice(__u64 now, int moves_itself)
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
	state->changes = count_changes();
	begin_key(state, cpu, ids, task);
	if (config.max_overhead && state->level) {
		state->key.stratum = state->level | (now - state->since >= LONG_TIMESLICE_NS ? TASK_COUNTS_LONG : 0);
		state->key.subinterval = 0;
		if (state->is_read)
			correct_sample();
	}
	state->owed = is_candidate(ids, task);
	/* Read back from the map, these are unknown to the verifier, and all its paths so far become one. */
	barrier();

	struct task_counts_recent *entry = state->recent && !state->cut ? recent_at(state->recent - 1) : NULL;

	if (entry && !is_unchanged(entry, ids))
		entry = NULL;
	if (state->owed)
		state->owed = find_key(state, entry, task, moves_itself);
	barrier();

	int fields_may_differ = !entry || entry->ticks != own_ticks() || entry->bytes != own_bytes();
	/* A narrow scope has its verdicts for the tasks outside it. */
	int is_valid = state->owed ? add_timeslice(now, fields_may_differ) : !config.narrow;

	if (config.follows_cgroups && state->owed && state->key.tid && !state->key.cgroup)
		is_valid = 0;
	if (fields_may_differ || is_past_bound(state) || state->level || entry->owed != state->owed ||
	    entry->key.cgroup != state->key.cgroup || entry->key.birth != state->key.birth)
		keep_recent(now, is_valid && !state->cut && !moves_itself);
	return 0;
}

/* Where a task runs outside the scope too, its entry in `tasks` does not have all that its fields have been. */
static __always_inline int sees_every_timeslice(void)
{
	return !config.by_cpu && !config.by_user;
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

/* At a switch. Whether it is to be read is left in the state. */
static __always_inline void start_timeslice(struct task_counts_cpu *state, __u32 cpu, __u64 task, __u64 now)
{
	__u32 place;
	struct task_counts_recent *entry = find_recent(cpu, task, &place);

	state->since = now;
	state->needs_flush = 1;
	if (config.follows_cgroups)
		state->moves = moves;
	state->recent = entry && entry->is_valid && entry->changes == count_changes() ? place + 1 : 0;
	if (is_past_bound(state)) {
		choose_level(state, entry, now);
	} else {
		state->level = 0;
		state->is_read = 1;
	}
	barrier();
	if (!reads_fields())
		return;
	state->has_fields = !state->recent || !sees_every_timeslice();
	if (state->has_fields && task != state->idle)
		read_fields(state->fields, task);
}
