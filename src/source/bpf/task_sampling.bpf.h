// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Each CPU's recent tasks, and which of their time slices are read once that CPU is past the bound.
 *
 * Every time slice is timed, so CPU times stay exact. A task at level L has the counters read for one in each block of
 * 2^L, at a random place. Its level is what makes that about once in the CPU's spacing. The time slices of one level
 * are a stratum, which is scaled by itself; so are the long ones among them, which a sample of short ones says nothing
 * of.
 */
#pragma once

#include "source/bpf/task_counters.bpf.h"

#define LONG_TIMESLICE_NS 500000
#define COUNTED_LEAST 16 /* time slices, from which a task's rate of switching is taken */

/* A task has one of two neighbouring places among its CPU's. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct task_counts_recent));
} recent SEC(".maps");

static __always_inline __u32 first_place(__u32 cpu, __u64 task)
{
	return cpu * config.recent_per_cpu + (hash_address(task) >> 8 & (config.recent_per_cpu - 1));
}

static __always_inline struct task_counts_recent *recent_at(__u32 place)
{
	return bpf_map_lookup_elem(&recent, &place);
}

/* NULL if it has none. */
static __always_inline struct task_counts_recent *find_recent(__u32 cpu, __u64 task, __u32 *place)
{
	struct task_counts_recent *entry = recent_at(*place = first_place(cpu, task));

	if (entry && entry->task != task)
		entry = recent_at(*place ^= 1);
	return entry && entry->task == task ? entry : NULL;
}

/* It grows with whatever may change a task's key or name. */
static __always_inline __u64 count_changes(void)
{
	return moves + renames + count_tops();
}

/* Whether the running task's last key still holds. Its address may have been another's. */
static __always_inline int is_unchanged(const struct task_counts_recent *entry, __u64 ids)
{
	return entry->is_valid && entry->key.tid == (__u32)ids && entry->changes == count_changes() &&
	       (!config.by_user || entry->uid == (__u32)bpf_get_current_uid_gid());
}

/* Adds an entry's skipped time slices to their sum. That is gone only if the CPU went offline, which marks the row. */
__attribute__((noinline)) int settle_recent(__u32 place)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);
	struct task_counts_recent *entry = recent_at(place);

	if (!state || !entry)
		return 0;

	struct task_counts_sum *sum = entry->ns && entry->owed ? find_old_sum(state, &entry->key) : NULL;

	if (sum) {
		sum->ns += entry->ns;
		sum->time_slices += entry->time_slices;
	}
	entry->ns = entry->time_slices = 0;
	entry->is_valid = 0;
	return 0;
}

/* Before the table or the epoch changes. */
static __always_inline void settle_all_recent(struct task_counts_cpu *state, __u32 cpu)
{
	if (config.max_overhead && state->has_skipped)
		for (__u32 i = 0; i < config.recent_per_cpu; i++)
			settle_recent(cpu * config.recent_per_cpu + i);
	state->has_skipped = 0;
}

/* All that the end of a skipped time slice needs, as a rule. Returns false where that is not enough. */
static __always_inline int skip_timeslice(struct task_counts_cpu *state, __u64 task, __u64 now)
{
	if (!config.max_overhead || state->is_read || !state->recent || state->running != task)
		return 0;

	struct task_counts_recent *entry = recent_at(state->recent - 1);
	__u64 ns = now - state->since;

	if (!entry || !entry->may_skip || ns >= LONG_TIMESLICE_NS || !is_unchanged(entry, bpf_get_current_pid_tgid()) ||
	    entry->bytes != own_bytes())
		return 0;
	entry->ns += ns;
	entry->time_slices++;
	entry->counted++;
	entry->seen_at = now;
	return 1;
}

static __always_inline __u32 random_below_block(__u32 level)
{
	return bpf_get_prandom_u32() & ((1U << level) - 1);
}

static __always_inline void draw_next_sample(struct task_counts_recent *entry)
{
	__u32 place = random_below_block(entry->level);

	entry->to_sample = entry->to_block_end + place;
	entry->to_block_end = (1U << entry->level) - 1 - place;
}

/* For a task that comes on a CPU which is past the bound. `entry` may be NULL. */
static __always_inline void choose_level(struct task_counts_cpu *state, struct task_counts_recent *entry, __u64 now)
{
	if (!entry || !entry->level || now - entry->seen_at > state->overhead.spacing_ns) {
		state->level = state->overhead.least_level;
		state->is_read = !state->level || !random_below_block(state->level);
		if (entry)
			entry->may_skip = 0;
		return;
	}
	state->level = entry->level;
	state->is_read = !entry->to_sample;
	if (entry->to_sample)
		entry->to_sample--;
	else
		draw_next_sample(entry);
}

/* By what has been, and never by the time slices that the level is for: that would bias the sample. */
static __always_inline void review_level(const struct task_counts_cpu *state, struct task_counts_recent *entry,
                                         __u64 now)
{
	if (is_past_bound(state) && ++entry->counted < COUNTED_LEAST)
		return;

	__u64 level = log2_of(state->overhead.spacing_ns * entry->counted / (now - entry->counted_since + 1));

	level = smaller(level > state->overhead.least_level ? level : state->overhead.least_level,
	                TASK_COUNTS_LEVEL_MAX);
	entry->counted = 0;
	entry->counted_since = now;
	if (level == entry->level)
		return;
	entry->level = level;
	entry->to_block_end = 0;
	draw_next_sample(entry);
}

/* The running task's own, or else that of the task which ran longer ago. */
static __always_inline __u32 choose_place(__u32 cpu, __u64 task)
{
	__u32 place = first_place(cpu, task);
	struct task_counts_recent *first = recent_at(place), *second = recent_at(place ^ 1);

	if (!first || !second || first->task == task)
		return place;
	return second->task == task || second->seen_at < first->seen_at ? place ^ 1 : place;
}

/* After a time slice whose key was looked up. With `is_valid`, the next ones can go by that key. */
__attribute__((noinline)) int keep_recent(__u64 now, int is_valid)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 task = bpf_get_current_task();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);
	__u32 place = choose_place(cpu, task);
	struct task_counts_recent *entry = recent_at(place);

	if (!state || !entry)
		return 0;
	if (config.max_overhead && entry->ns)
		settle_recent(place);
	if (entry->task != task || entry->key.birth != state->key.birth) {
		entry->task = task;
		entry->level = entry->counted = 0;
		entry->counted_since = now;
	}
	entry->key = state->key;
	entry->changes = state->changes;
	entry->ticks = own_ticks();
	entry->bytes = own_bytes();
	entry->uid = config.by_user ? bpf_get_current_uid_gid() : 0;
	entry->seen_at = now;
	entry->owed = state->owed != 0;
	entry->is_valid = is_valid != 0;
	if (!config.max_overhead)
		return 0;
	if (is_past_bound(state) || entry->level)
		review_level(state, entry, now);
	entry->may_skip = entry->level && entry->key.stratum == entry->level;
	state->has_skipped |= entry->may_skip;
	return 0;
}
