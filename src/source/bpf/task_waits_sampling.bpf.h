// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Past the bound, a thread that switches often has one wait followed, and then a random number of them skipped.
 *
 * Such a stretch goes from one of its switches off a CPU to another, and its state meanwhile is WAIT_UNFOLLOWED. The
 * kernel's run_delay tells how much of it was run-queue time, and the loader knows how much was CPU time. The rest is
 * blocked time, which is shared among the reasons as the waits that were followed are.
 */
#pragma once

#include "source/bpf/task_waits_tables.bpf.h"

#define TASK_DEAD 0x80
#define WAITS_COUNTED_LEAST 16
#define WAITS_SPACING 4 /* times that of the counters, since only the reasons rest on the samples */
#define SKIPPED_MOST 65536

/* It spares the look-up in `waits`, which has the truth: CPUs may write over each other's entries here. */
struct skipping {
	__u64 task;
	__u32 left;
	__u32 changes; /* the machine's readings and moves, when the stretch began */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct skipping[2]));
} skipping SEC(".maps");

/* The loader gives the offset only with a bound. */
static __always_inline int samples_waits(void)
{
	return EXTRA(offsets.run_delay) != 0;
}

static __always_inline struct skipping *places_of(__u64 task)
{
	if (!samples_waits())
		return NULL;

	__u32 index = hash_address(task) >> 8 & (TASK_WAITS_SKIPPING_PLACES - 1);

	return bpf_map_lookup_elem(&skipping, &index);
}

static __always_inline struct skipping *find_skipping(__u64 task)
{
	struct skipping *places = places_of(task);

	if (!places || places[0].task == task)
		return places;
	return places[1].task == task ? &places[1] : NULL;
}

/* A stretch ends after a reading, so that each interval has samples of its own. */
static __always_inline __u32 count_readings_and_moves(void)
{
	return shared.reading + moves;
}

/* For the running task, as it leaves a CPU that is past the bound. */
static __always_inline int skips_next_wait(__u64 task)
{
	struct skipping *place = find_skipping(task);

	if (!place || !place->left || place->changes != count_readings_and_moves() ||
	    (OWN_FIELD(__u32, config.offsets.state) & TASK_DEAD))
		return 0;
	place->left--;
	return 1;
}

/* Returns how many waits were still to be skipped, as far as is known. */
static __always_inline __u32 stop_skipping(__u64 task)
{
	struct skipping *place = find_skipping(task);

	if (!place)
		return 0;
	place->task = 0;
	return place->left;
}

/* For the running task, whose state is WAIT_UNFOLLOWED. */
GLOBAL_FUNCTION int end_stretch(__u64 now)
{
	__u64 task = bpf_get_current_task();
	struct task_waits *known = bpf_map_lookup_elem(&waits, &task);

	if (!samples_waits() || !known)
		return 0;

	__u32 left = stop_skipping(task);
	struct task_waits_sampling *sampling = &known->sampling;
	__u64 waited_ns =
		smaller(OWN_FIELD(__u64, EXTRA(offsets.run_delay)) - known->times.run_delay, time_in_state(known, now));

	change_state(known, now, WAIT_UNFOLLOWED, WAIT_RUNNING);
	known->times.ns[WAIT_UNFOLLOWED] -= waited_ns;
	known->times.ns[WAIT_RUNQUEUE] += waited_ns;
	known->times.ran_ns += OWN_FIELD(__u64, config.offsets.run_time) - known->times.run_time;
	if (config.offsets.migrations && OWN_FIELD(__u32, config.offsets.migrations) != sampling->migrations)
		sampling->doubted_ns += waited_ns;
	sampling->weight = sampling->skipping - smaller(left, sampling->skipping) + 1;
	sampling->counted += sampling->weight;
	return 0;
}

/* For the running task, which is leaving its CPU after a wait that was followed. Returns whether a stretch begins. */
static __always_inline int plan_stretch(const struct task_counts_cpu *state, struct task_waits_sampling *sampling,
                                        __u64 task, __u64 now)
{
	struct skipping *place = places_of(task);
	__u32 changes = count_readings_and_moves();

	sampling->weight = 0;
	if (!is_past_bound(state) || !place) {
		sampling->counted = sampling->to_skip = 0;
		sampling->counted_since = now;
		return 0;
	}
	if (++sampling->counted >= WAITS_COUNTED_LEAST) {
		sampling->to_skip = smaller(WAITS_SPACING * state->overhead.spacing_ns * sampling->counted /
		                                    (now - sampling->counted_since + 1),
		                            SKIPPED_MOST);
		sampling->counted = 0;
		sampling->counted_since = now;
	}
	if (sampling->to_skip < 2)
		return 0;
	sampling->skipping = sampling->to_skip / 2 + bpf_get_prandom_u32() % sampling->to_skip;
	if (place->task && place->changes == changes)
		place++;
	*place = (struct skipping){ task, sampling->skipping - 1, changes };
	return 1;
}

/* If one is due. `was` is the running task's state until now. */
GLOBAL_FUNCTION int begin_stretch(__u32 was, __u64 now)
{
	__u64 task = bpf_get_current_task();
	struct task_counts_cpu *state = this_cpu();
	struct task_waits *known = bpf_map_lookup_elem(&waits, &task);

	if (!samples_waits() || !state || !known || !plan_stretch(state, &known->sampling, task, now))
		return 0;
	change_state(known, now, was, WAIT_UNFOLLOWED);
	known->times.run_time = OWN_FIELD(__u64, config.offsets.run_time);
	known->times.run_delay = OWN_FIELD(__u64, EXTRA(offsets.run_delay));
	if (config.offsets.migrations)
		known->sampling.migrations = OWN_FIELD(__u32, config.offsets.migrations);
	return 1;
}

/* For a blocked wait that has ended. */
static __always_inline void add_sampled_wait(struct task_waits_sampling *sampling, __u64 reason, __u64 ns)
{
	if (!sampling->weight || !samples_waits() || reason >= WAIT_RUNQUEUE)
		return;

	__u64 weighted_ns = ns * sampling->weight, units = weighted_ns >> TASK_WAITS_SQUARE_SHIFT;

	sampling->weighted_ns[reason] += weighted_ns;
	sampling->squares += units * units;
	sampling->weight = 0;
}
