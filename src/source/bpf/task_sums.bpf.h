// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The tables of what each thread counted on each CPU, and how a sum is made and found. */
#pragma once

#include "source/bpf/task_reasons.bpf.h"

/* How often any task was renamed, by exec too, plus one. While it stands still, no name need be copied again. */
__u64 renames = 1;

/* One is filled while the loader empties the other. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct task_counts_key));
	__uint(value_size, 1);
} sums_0 SEC(".maps"), sums_1 SEC(".maps");

static __always_inline struct task_counts_sum *unreported_sum(struct task_counts_cpu *state)
{
	return state->side ? &state->unreported[1] : &state->unreported[0];
}

/* Counted from 1. A CPU that has changed its side is one ahead, until all have. */
static __always_inline __u32 interval_under_way(const struct task_counts_cpu *state)
{
	struct task_counts_cpu *all = after_last_cpu();

	return all ? 1 + all->intervals + ((all->intervals ^ state->side) & 1) : 0;
}

static __always_inline void *sums_of(__u32 side)
{
	return side ? (void *)&sums_1 : (void *)&sums_0;
}

/* For the state's key, which is the running task's. Returns whether there was room. */
GLOBAL_FUNCTION int add_sum(void)
{
	__u64 task = bpf_get_current_task();
	struct task_counts_cpu *state = this_cpu(), *zeros = after_last_cpu();

	if (!state || !zeros)
		return 0;
	if (--state->room <= 0)
		state->subinterval = 0;

	const struct task_counts_key *key = &state->key;
	void *table = sums_of(state->key_side);

	bpf_map_update_elem(table, key, &zeros->overflow[0], BPF_NOEXIST);

	struct task_counts_sum *sum = bpf_map_lookup_elem(table, key);
	struct task_counts_task *known = bpf_map_lookup_elem(&tasks, &task);

	if (sum && known) {
		sum->ppid = known->ppid;
		sum->pid_start = process_start(key->pid, known);
		sum->start = start_of((__u64)key->pid << 32 | key->tid, known);
		known->ran_in = interval_under_way(state);
		if (known->left_unreported_in == known->ran_in)
			sum->cut |= TASK_COUNTS_UNREPORTED;
	}
	return sum != NULL;
}

static __always_inline struct task_counts_sum *overflow_sum(struct task_counts_cpu *state)
{
	return state->side ? &state->overflow[1] : &state->overflow[0];
}

/* For the state's key, which is the running task's. NULL where there is no room. */
static __always_inline struct task_counts_sum *find_sum(struct task_counts_cpu *state)
{
	state->key_side = *(volatile __u32 *)&state->side;

	struct task_counts_sum *sum = bpf_map_lookup_elem(sums_of(state->key_side), &state->key);

	return sum || !add_sum() ? sum : bpf_map_lookup_elem(sums_of(state->key_side), &state->key);
}

/* With the running task's name and user. */
static __always_inline void describe_sum(struct task_counts_sum *sum)
{
	/* Only the screen and recordings have users. */
	if (EXTRA(offsets.effective_uid) && sum->effective_user && sum->uid != (__u32)bpf_get_current_uid_gid()) {
		sum->changed_user = 1;
		sum->renames = 0;
	}
	if (sum->renames != renames) {
		sum->renames = renames;
		sum->uid = bpf_get_current_uid_gid();
		if (EXTRA(offsets.effective_uid))
			sum->effective_user =
				1 + read_word(read_pointer(bpf_get_current_task() + EXTRA(offsets.credentials)) +
			                      EXTRA(offsets.effective_uid));
		if (EXTRA(reads_cpu_times))
			sum->flags = read_word(bpf_get_current_task() + config.offsets.flags);
		bpf_get_current_comm(sum->name, sizeof(sum->name));
	}
}

/* Some kernels do not report every switch. Then the time since the last reading is more than one task's. */
static __always_inline int came_unreported(const struct task_counts_cpu *state, __u64 task)
{
	return state->running && state->running != task;
}

/*
 * A task that leaves unreported is short of that time slice. On whole CPUs the time stands under (other), so that
 * matters only in an interval in which the task has a row of its own. Most such tasks are never reported at all.
 */
static __always_inline void note_unreported_leaving(struct task_counts_cpu *state)
{
	__u64 task = state->running, *slot = slot_in(&verdicts, task);
	struct task_counts_task *known = bpf_map_lookup_elem(&tasks, &task);
	__u32 interval = interval_under_way(state);
	int is_short = 0;

	if (config.narrow)
		is_short = slot && *slot == (task | IS_FAMILY);
	else if (known && (RARE(by_cgroup) || RARE(by_user)))
		is_short = known->ran_in && (known->in_top || !RARE(by_cgroup));
	else if (known)
		is_short = known->ran_in == interval;
	if (known)
		known->left_unreported_in = interval;
	if (is_short)
		unreported_sum(state)->cut = TASK_COUNTS_UNREPORTED;
}
