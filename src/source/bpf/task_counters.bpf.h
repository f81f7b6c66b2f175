// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reading a CPU's counters, and the members of the running task that are counted beside them. */
#pragma once

#include "source/bpf/task_sums.bpf.h"

#define CALIBRATED_EVERY 8 /* samples */
#define MAX_ERRNO 4095

/* The loader sets the sizes that are left at 1. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32)); /* CPU * n_counters + counter */
	__uint(value_size, sizeof(__u32));
} counters SEC(".maps");

/* One that is absent on this CPU keeps its last value. */
static __always_inline void read_counters(struct task_counts_cpu *state, __u32 cpu, __u64 first, __u64 end)
{
	__u64 base = cpu * config.n_counters;

	for (__u64 i = first; i < end && i < TASK_COUNTS_COUNTERS_MAX; i++) {
		__u64 count = bpf_perf_event_read(&counters, base + i);

		if (count >= (__u64)-MAX_ERRNO)
			count = state->last[i];
		state->change[i] = count - state->last[i];
		state->last[i] = count;
	}
}

/*
 * Leaves the change since the last reading in the state. Some kernels refuse bpf_perf_event_read_value, so running
 * time comes from a hidden clock in each group, where groups are multiplexed.
 */
GLOBAL_FUNCTION int take_reading(void)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);

	if (!state)
		return 0;
	read_counters(state, cpu, 0, config.n_members);
	if (state->clocks)
		read_counters(state, cpu, config.n_members, config.n_counters);
	state->overhead.has_followed = 1;
	return 0;
}

/* Of the last two measurements, since either may have been interrupted. */
static __always_inline __u64 least_of(const __u32 *measured)
{
	return smaller(measured[0], measured[1]);
}

/*
 * Where groups are multiplexed, a counter that has not moved was off. Then it tells nothing, and has nothing too much.
 */
static __always_inline int was_on(const struct task_counts_cpu *state, __u64 counter)
{
	return state->change[counter] || !state->clocks;
}

GLOBAL_FUNCTION int calibrate_counter(__u64 counter, int is_first)
{
	struct task_counts_cpu *state = this_cpu();

	if (!EXTRA(max_overhead) || !state || counter >= TASK_COUNTS_COUNTERS_MAX || !was_on(state, counter))
		return 0;

	__u32 *measured = state->reading_counts[counter];

	measured[1] = is_first ? state->change[counter] : measured[0];
	measured[0] = state->change[counter];
	return 0;
}

/*
 * The last step before a sampled time slice. The counters will have counted one reading beside it, which the skipped
 * ones that it stands for have not. Two readings in a row show how much that is.
 */
GLOBAL_FUNCTION int begin_sample(void)
{
	struct task_counts_cpu *state = this_cpu();

	if (!EXTRA(max_overhead) || !state)
		return 0;

	__u32 samples = state->samples++;
	__u64 n = config.n_counters;

	if (samples < 2 || samples % CALIBRATED_EVERY == 0) {
		__u64 began = bpf_ktime_get_ns();

		take_reading();

		__u64 ns = bpf_ktime_get_ns() - began;

		take_reading();
		state->reading_ns[1] = state->reading_ns[0];
		state->reading_ns[0] = ns;
		for (__u64 i = 0; i < n && i < TASK_COUNTS_COUNTERS_MAX; i++)
			calibrate_counter(i, !samples);
		if (!samples)
			state->reading_ns[1] = ns;
	}
	state->sampled_since = bpf_ktime_get_ns();
	take_reading();
	state->overhead.has_followed = 0;
	return 0;
}

/* What begin_sample takes on average. */
static __always_inline __u64 cost_of_beginning(const struct task_counts_cpu *state)
{
	return least_of(state->reading_ns) * (CALIBRATED_EVERY + 2) / CALIBRATED_EVERY;
}

/*
 * A sample holds one reading, and lacks what the programs add to its stratum's time slices on average. Given what a
 * reading adds to a counter or to the clock, this is by how much the sample is too large.
 */
static __always_inline __u64 excess_of_sample(const struct task_counts_cpu *state, const __u32 *of_reading)
{
	return least_of(of_reading) - least_of(of_reading) * state->usual_cost_ns / (least_of(state->reading_ns) + 1);
}

/* Noise may make the change negative, which the sums even out. */
GLOBAL_FUNCTION int correct_counter(__u64 counter)
{
	struct task_counts_cpu *state = this_cpu();

	if (EXTRA(max_overhead) && state && counter < TASK_COUNTS_COUNTERS_MAX && was_on(state, counter))
		state->change[counter] -= excess_of_sample(state, state->reading_counts[counter]);
	return 0;
}

/* Each block of time slices bears the cost of one sample, with that of the waits that are followed meanwhile. */
GLOBAL_FUNCTION int correct_sample(void)
{
	struct task_counts_cpu *state = this_cpu();

	if (!EXTRA(max_overhead) || !state)
		return 0;

	struct task_overhead *overhead = &state->overhead;

	overhead->sample_ns = (overhead->since_sample_ns + 3 * overhead->sample_ns) / 4;
	overhead->since_sample_ns = 0;
	state->usual_cost_ns = overhead->skipping_ns + (overhead->sample_ns >> (state->level & TASK_COUNTS_LEVEL_MAX));
	for (__u64 i = 0; i < config.n_counters && i < TASK_COUNTS_COUNTERS_MAX; i++)
		correct_counter(i);
	return 0;
}

static __always_inline void add_counts(const struct task_counts_cpu *state, struct task_counts_sum *sum, __u64 read_ns)
{
	__u64 n = config.n_counters;

	sum->read_ns += read_ns;
	for (__u64 i = 0; i < n && i < TASK_COUNTS_COUNTERS_MAX; i++)
		sum->counts[i] += state->change[i];
}

static __always_inline int reads_fields(void)
{
	return EXTRA(reads_cpu_times) || EXTRA(reads_io);
}

static __always_inline void read_fields(__u64 *fields, __u64 task)
{
	if (EXTRA(reads_cpu_times))
		bpf_probe_read_kernel(fields + TASK_COUNTS_UTIME, 2 * sizeof(__u64),
		                      (const void *)(task + config.offsets.cpu_times));
	if (EXTRA(reads_io))
		bpf_probe_read_kernel(fields + TASK_COUNTS_READ_BYTES, 2 * sizeof(__u64),
		                      (const void *)(task + config.offsets.io_bytes));
}

/* Two of the running task's fields. They only grow, so while their sum stands still both do. */
static __always_inline __u64 sum_of_pair(__u32 offset)
{
	__u64 pair[2] = { 0 };

	if (!RARE(lacks_task_btf)) {
		const void *self = bpf_get_current_task_btf();

		return FIELD(__u64, self, offset) + FIELD(__u64, self, offset + sizeof(__u64));
	}
	bpf_probe_read_kernel(pair, sizeof(pair), (const void *)(bpf_get_current_task() + offset));
	return pair[0] + pair[1];
}

static __always_inline __u64 own_ticks(void)
{
	return EXTRA(reads_cpu_times) ? sum_of_pair(config.offsets.cpu_times) : 0;
}

static __always_inline __u64 own_bytes(void)
{
	return EXTRA(reads_io) ? sum_of_pair(config.offsets.io_bytes) : 0;
}

/*
 * The running task's, since it came on; or where they were not read then, since they were last added to any sum.
 * Returns whether its entry has them now.
 */
static __always_inline int add_fields(const struct task_counts_cpu *state, struct task_counts_sum *sum, __u64 task)
{
	__u64 fields[TASK_COUNTS_FIELDS] = { 0 }, first = config.n_counters;
	struct task_counts_task *known = bpf_map_lookup_elem(&tasks, &task);

	if (first > TASK_COUNTS_COUNTERS_MAX)
		return 0;
	if (!known) {
		bpf_map_update_elem(&tasks, &task, &(struct task_counts_task){ 0 }, BPF_NOEXIST);
		known = bpf_map_lookup_elem(&tasks, &task);
	}
	if (!known && !state->has_fields) {
		sum->cut |= TASK_COUNTS_UNREPORTED;
		return 0;
	}
	read_fields(fields, task);

	const __u64 *before = known && !state->has_fields ? known->fields : state->fields;

#pragma unroll
	for (int i = 0; i < TASK_COUNTS_FIELDS; i++)
		sum->counts[first + i] += state->cut ? 0 : fields[i] - before[i];
	sum->counts[first + TASK_COUNTS_ALL_UTIME] = fields[TASK_COUNTS_UTIME];
	sum->counts[first + TASK_COUNTS_ALL_STIME] = fields[TASK_COUNTS_STIME];
	if (known)
		__builtin_memcpy(known->fields, fields, sizeof(fields));
	return known != NULL;
}
