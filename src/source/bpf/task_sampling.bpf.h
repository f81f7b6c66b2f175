// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Which time slices have the counters read, once a CPU is past the bound.
 *
 * Every time slice is timed, so CPU times stay exact. A task at level L has the counters read for one in each block of
 * 2^L, at a random place. Its level is what makes that about once in the CPU's spacing. The time slices of one level
 * are a stratum, which is scaled by itself; so are the long ones among them, which a sample of short ones says nothing
 * of.
 */
#pragma once

#include "source/bpf/task_overhead.bpf.h"

#define LONG_TIMESLICE_NS 500000
#define COUNTED_LEAST 16 /* time slices, from which a task's rate of switching is taken */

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
