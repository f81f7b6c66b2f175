// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What the programs cost on each CPU, and how sparsely its tasks must be followed to hold --max-overhead.
 *
 * Each CPU may spend the bound's share of the time that passes, and save up half a second's worth. While it is in debt,
 * a task is followed about once in `spacing_ns`, which doubles with each step of the debt. So the spacing settles where
 * the cost is the bound, and a task that switches less often than that is still followed all the time.
 * What a switch costs that is skipped cannot be lessened, and is not held against the bound.
 */
#pragma once

#include "source/bpf/task_scope.bpf.h"

/* As times in which the bound allows so much. */
#define SAVINGS_NS 500000000
#define DEBT_STEP_NS 100000000
#define DEBT_STEPS_MAX 20
#define SPACING_LEAST_NS 250000ULL
#define SPACING_STEPS_MAX 12  /* a second */
#define STEPS_OF_EVERY_TASK 9 /* past these, tasks that switch seldom are sampled too: there are too many of them */
/* A run that takes much longer than the last was interrupted, by an NMI or a hypervisor. */
#define COST_GROWTH_MAX 4
#define COST_LEAST_NS 2000

static __always_inline __u64 smaller(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

/* Rounded down. There are no branches, each of which the verifier would follow. */
static __always_inline __u64 log2_of(__u64 value)
{
	__u64 power = 0;

#pragma unroll
	for (int bits = 32; bits; bits /= 2) {
		__u64 negated = -(value >> bits);

		asm volatile("" : "+r"(negated));

		__u64 shift = (negated >> 63) * bits;

		value >>= shift;
		power += shift;
	}
	return power;
}

static __always_inline __u64 allowance_in(__u64 ns)
{
	return ns * EXTRA(max_overhead) >> TASK_COUNTS_BOUND_SHIFT;
}

/* Whether tasks are sampled on this CPU. */
static __always_inline int is_past_bound(const struct task_counts_cpu *state)
{
	return SAMPLES && state->overhead.spacing_ns;
}

GLOBAL_FUNCTION int settle_overhead(__u64 now, __u64 followed_ns)
{
	struct task_counts_cpu *state = this_cpu();

	if (!EXTRA(max_overhead) || !state)
		return 0;

	struct task_overhead *overhead = &state->overhead;
	__u64 allowed_ns = allowance_in(smaller(now - overhead->paid_at, DEBT_STEPS_MAX * 2ULL * DEBT_STEP_NS));
	__u64 step_ns = allowance_in(DEBT_STEP_NS);
	__s64 debt_ns = overhead->debt_ns + followed_ns - allowed_ns, least = -allowance_in(SAVINGS_NS);

	overhead->paid_at = now;
	if (debt_ns <= 0) {
		overhead->debt_ns = debt_ns < least ? least : debt_ns;
		overhead->spacing_ns = overhead->least_level = overhead->since_sample_ns = 0;
		return 0;
	}
	overhead->debt_ns = smaller(debt_ns, DEBT_STEPS_MAX * step_ns);

	__u64 steps = (__u64)overhead->debt_ns / step_ns;

	overhead->spacing_ns = SPACING_LEAST_NS << smaller(steps, SPACING_STEPS_MAX);
	overhead->least_level = steps > STEPS_OF_EVERY_TASK ? steps - STEPS_OF_EVERY_TASK : 0;
	return 0;
}

/* One run in TASK_COUNTS_TIMED_EVERY is: timing every one would cost a tenth as much again. */
static __always_inline int is_timed(struct task_counts_cpu *state)
{
	if (state->overhead.untimed--)
		return 0;
	state->overhead.untimed = TASK_COUNTS_TIMED_EVERY - 1;
	return 1;
}

/* Of so many runs as a timed one stands for. */
static __always_inline __u64 cost_of_runs(struct task_overhead *overhead, __u64 ns)
{
	ns = smaller(ns, COST_GROWTH_MAX * overhead->timed_ns + COST_LEAST_NS);
	overhead->timed_ns = ns > overhead->timed_ns ? ns : (ns + 7 * overhead->timed_ns) / 8;
	return TASK_COUNTS_TIMED_EVERY * ns;
}

GLOBAL_FUNCTION int add_timed_run(__u64 began, __u64 still_ns)
{
	struct task_counts_cpu *state = this_cpu();

	if (!state)
		return 0;

	struct task_overhead *overhead = &state->overhead;
	__u64 now = bpf_ktime_get_ns(), ns = now - began + still_ns;

	if (!overhead->has_followed || !overhead->spacing_ns)
		ns = cost_of_runs(overhead, ns);
	overhead->ns += ns;
	if (overhead->has_followed && overhead->spacing_ns)
		overhead->since_sample_ns += ns;
	if (!overhead->has_followed)
		overhead->skipping_ns = (ns / TASK_COUNTS_TIMED_EVERY + 7 * overhead->skipping_ns) / 8;
	return SAMPLES && settle_overhead(now, overhead->has_followed ? ns : 0);
}

/* At the end of a run, which has `still_ns` to go. Past the bound few runs follow a task, so each of those is timed. */
static __always_inline void add_cost(struct task_counts_cpu *state, __u64 began, int timed, __u64 still_ns)
{
	if (timed || (state->overhead.has_followed && state->overhead.spacing_ns))
		add_timed_run(began, still_ns);
	state->overhead.has_followed = 0;
}

/* For the programs that no bound applies to. By the clock's own digits, so that they need no counter. */
static __always_inline void note_cost(struct task_counts_cpu *state, __u64 began)
{
	if (began % TASK_COUNTS_TIMED_EVERY == 0)
		state->overhead.ns += cost_of_runs(&state->overhead, bpf_ktime_get_ns() - began);
}
