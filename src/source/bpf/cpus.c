#include "source/bpf/cpus.h"

#if HAVE_BPF

#include "event/perf.h"
#include "scope/affinity.h"

#include <errno.h>
#include <sched.h>

/* Of the table, which subintervals may fill. The rest is kept for rows. */
#define SUBINTERVALS_SHARE 4

static bool follows_affinity(const struct scope *scope)
{
	return scope_names_tasks(scope) || scope->cgroup;
}

/* A running task can be moved into a cgroup, or take on a user, with no switch. */
static bool may_have_run(const struct bpf_source *source, int cpu)
{
	const struct scope *scope = source->context->setup.scope;

	return !follows_affinity(scope) || scope->has_user || source->has_moves ||
	       __atomic_load_n(&bpf_load_cpu(source->load, cpu)->needs_flush, __ATOMIC_SEQ_CST);
}

/* What the CPU has counted from the flush before to the one that has just been. */
static void take_totals(const struct bpf_source *source, int cpu)
{
	const struct task_counts_cpu *shared = bpf_load_cpu(source->load, cpu);
	struct bpf_cpu *own = &source->cpus[cpu];

	own->all.ns = own->all.read_ns = shared->flushed_at - own->flushed_at;
	own->flushed_at = shared->flushed_at;
	for (unsigned i = 0; i < source->n_counters; i++) {
		own->all.counts[i] = shared->flushed[i] - own->flushed[i];
		own->flushed[i] = shared->flushed[i];
	}
}

static int hand_over(const struct bpf_source *source, int cpu, size_t g)
{
	const struct counter *counter = &source->percpu.cpus[cpu].counters[g];
	const struct source_setup *setup = &source->context->setup;
	const int *numbers = counters_on(source, setup->machine->cpus[cpu].type) + setup->layout->groups.at[g].first;
	int status = 0;

	for (int i = 0; i < (int)counter->fds.n && !status; i++) {
		bool is_clock = i == (int)counter->instance->slots.n;
		int number = -1;

		if (is_clock)
			number = source->of_clock[g];
		else if (counter->instance->slots.at[i].is_witness)
			number = *witness_on(source, setup->machine->cpus[cpu].type, g);
		else if (counter->instance->slots.at[i].member >= 0)
			number = numbers[counter->instance->slots.at[i].member];
		if (number >= 0)
			status = bpf_load_set_counter(source->load, cpu, (unsigned)number, counter->fds.at[i]);
	}
	return status;
}

/*
 * Gives the programs the groups that were just opened, and starts each such CPU from their present values. Time slices
 * go on being noted meanwhile, so that a task that runs there has a gap.
 */
static int start_fresh_cpus(const struct bpf_source *source)
{
	const struct source_setup *setup = &source->context->setup;
	int status = 0;

	cpuset_each(cpu, &setup->machine->online) {
		if (!source->percpu.cpus[cpu].fresh)
			continue;
		source->cpus[cpu].got_new_groups[source->side] = bpf_load_cpu(source->load, cpu)->counted;
		for (size_t g = 0; g < setup->layout->groups.n && !status; g++)
			status = hand_over(source, cpu, g);
	}
	cpuset_each(cpu, &setup->machine->online) {
		if (!source->percpu.cpus[cpu].fresh || status)
			continue;
		status = bpf_load_flush(source->load, cpu, TASK_COUNTS_RESTART);
		take_totals(source, cpu);
		if (perf_cpu_is_away(status)) {
			bpf_load_cpu(source->load, cpu)->counted = 1;
			status = 0;
		}
	}
	return status;
}

/* The flush has started the clocks. They cost a read at each switch, and tell nothing while every group fits. */
static void rest_clocks(struct bpf_source *source, int cpu)
{
	const struct percpu_cpu *state = &source->percpu.cpus[cpu];

	if (state->counters)
		source->cpus[cpu].multiplexed |=
			source->context->setup.plan->multiplexed[source->context->setup.machine->cpus[cpu].type] > 0;
	for (size_t g = 0; state->counters && g < source->frame->layout->groups.n; g++)
		source->cpus[cpu].multiplexed |= state->times[g].running < state->times[g].enabled;
	if (!source->cpus[cpu].multiplexed)
		bpf_load_cpu(source->load, cpu)->clocks = 0;
}

void bpf_cpus_rotate(void *state, const struct rotation_step *step)
{
	struct bpf_source *source = state;

	source->subinterval = step->subinterval + 1;
	cpuset_each(cpu, &source->context->setup.machine->online) {
		struct task_counts_cpu *shared = bpf_load_cpu(source->load, cpu);

		if (percpu_is_spared(&source->percpu, cpu))
			continue;
		/* Where no task of the scope is running, the next switch will do. A flush would wake resting clocks. */
		if (step->splits && source->percpu.cpus[cpu].counters) {
			if (shared->watching && shared->running != shared->idle && shared->clocks &&
			    may_have_run(source, cpu))
				bpf_load_flush(source->load, cpu, TASK_COUNTS_SPLIT);
			shared->subinterval = shared->room > 0 ? source->subinterval : 0;
			source->cpus[cpu].is_busy = __atomic_exchange_n(&shared->worked, 0, __ATOMIC_RELAXED);
		}
		if (source->cpus[cpu].is_busy)
			percpu_rotate(&source->percpu, cpu, step);
	}
}

/* For the table that the flushes have begun. */
static void make_room(const struct bpf_source *source)
{
	const struct machine *machine = source->context->setup.machine;
	int room = (int)bpf_load_entries(source->load) / SUBINTERVALS_SHARE / cpuset_count(&machine->online);

	for (int cpu = 0; cpu < machine->cpu_limit; cpu++) {
		bpf_load_cpu(source->load, cpu)->room = room;
		bpf_load_cpu(source->load, cpu)->subinterval = source->subinterval;
	}
}

static void start_missing_cpus(struct bpf_source *source)
{
	for (int cpu = 0; cpu < source->context->setup.machine->cpu_limit; cpu++)
		source->percpu.cpus[cpu].fresh = false;
	percpu_open_missing(&source->percpu);
	start_fresh_cpus(source);
}

static struct cpuset all_but(const struct cpuset *allowed, int cpu_limit)
{
	struct cpuset others = { 0 };

	for (int cpu = 0; cpu < cpu_limit; cpu++)
		if (!cpuset_has(allowed, cpu))
			cpuset_add(&others, cpu);
	return others;
}

int bpf_cpus_open(struct bpf_source *source, struct error *error)
{
	const struct source_setup *setup = &source->context->setup;
	struct cpuset allowed = scope_allowed_cpus(setup->scope, setup->machine);
	struct cpuset unused = all_but(&allowed, follows_affinity(setup->scope) ? setup->machine->cpu_limit : 0);
	int status = percpu_open(&source->percpu, setup, true, &unused);

	if (status)
		return error_set(error, EIO, "the groups cannot be opened on every CPU (%s)", strerror(-status));
	source->online = setup->machine->online;
	/* A CPU that is opened later has its time noted from the first switch there, as a gap. */
	for (int cpu = 0; cpu < setup->machine->cpu_limit; cpu++)
		bpf_load_cpu(source->load, cpu)->counted =
			scope_has_cpu(setup->scope, cpu) && !source->percpu.cpus[cpu].counters;
	status = start_fresh_cpus(source);
	if (status)
		return error_set(error, EIO, "this kernel's BPF cannot read the groups (%s)", strerror(-status));
	return 0;
}

static bool may_need_other_cpus(const struct bpf_source *source)
{
	const struct machine *machine = source->context->setup.machine;

	cpuset_each(cpu, &machine->online) {
		bool is_unused = cpuset_has(&source->percpu.unused, cpu);

		if (is_unused && scope_has_cpu(source->context->setup.scope, cpu) &&
		    (may_have_run(source, cpu) || !cpuset_has(&source->online, cpu)))
			return true;
		if (!is_unused && cpuset_has(&machine->isolated, cpu) && !may_have_run(source, cpu))
			return true;
	}
	return false;
}

void bpf_cpus_follow_affinity(struct bpf_source *source)
{
	const struct source_setup *setup = &source->context->setup;

	source->were_unused = source->percpu.unused;
	if (!follows_affinity(setup->scope) || !may_need_other_cpus(source))
		return;

	struct cpuset allowed = scope_allowed_cpus(setup->scope, setup->machine);

	cpuset_each(cpu, &setup->machine->online) {
		if (cpuset_has(&allowed, cpu))
			cpuset_remove(&source->percpu.unused, cpu);
		else if (cpuset_has(&setup->machine->isolated, cpu) && !may_have_run(source, cpu))
			percpu_leave(&source->percpu, cpu);
	}
	start_missing_cpus(source);
}

void bpf_cpus_open_visited(struct bpf_source *source)
{
	bool has_any = false;

	vec_each(slice, &source->frame->slices) {
		if (slice->key.kind != SLICE_TASK || !cpuset_has(&source->percpu.unused, slice->key.cpu))
			continue;
		cpuset_remove(&source->percpu.unused, slice->key.cpu);
		has_any = true;
	}
	if (has_any)
		start_missing_cpus(source);
}

static void change_side_from_here(const struct bpf_source *source, int cpu)
{
	struct task_counts_cpu *shared = bpf_load_cpu(source->load, cpu);

	shared->missed_flushes++;
	__atomic_store_n(&shared->side, source->side, __ATOMIC_SEQ_CST);
}

/* Returns whether it was to be interrupted. */
static bool flush_cpu(const struct bpf_source *source, int cpu)
{
	const struct source_setup *setup = &source->context->setup;
	bool is_counted = cpuset_has(&setup->machine->online, cpu) && scope_has_cpu(setup->scope, cpu);

	if (!is_counted || !may_have_run(source, cpu)) {
		change_side_from_here(source, cpu);
		/* A time slice that begins after the second look sees the new side. */
		if (!is_counted || !may_have_run(source, cpu))
			return false;
	}
	if (bpf_load_flush(source->load, cpu, TASK_COUNTS_SIDE_0 + source->side) < 0)
		change_side_from_here(source, cpu);
	return true;
}

void bpf_cpus_flush(struct bpf_source *source)
{
	const struct source_setup *setup = &source->context->setup;
	uint64_t moves = bpf_load_shared(source->load)->moves, began = clock_now();

	/* This ends the interval for all waits. Another CPU may be slow to answer. */
	bpf_load_flush(source->load, sched_getcpu(), TASK_COUNTS_WAITS_SIDE_0 + source->side);
	source->has_moves = setup->scope->cgroup && moves != bpf_load_shared(source->load)->moves;
	for (int cpu = 0; cpu < setup->machine->cpu_limit; cpu++) {
		source->cpus[cpu].clocked = bpf_load_cpu(source->load, cpu)->clocks;
		source->cpus[cpu].was_flushed = flush_cpu(source, cpu);
		take_totals(source, cpu);
	}
	bpf_load_cpu(source->load, setup->machine->cpu_limit)->intervals++;
	source->flushing_ns[source->side] = clock_now() - began;
}

void bpf_cpus_read(struct bpf_source *source)
{
	const struct source_setup *setup = &source->context->setup;

	for (int cpu = 0; cpu < setup->machine->cpu_limit; cpu++) {
		bool is_as_it_was = source->percpu.cpus[cpu].counters && cpuset_has(&setup->machine->online, cpu) &&
		                    !source->frame->follows_suspend;

		if (is_as_it_was && !source->cpus[cpu].was_flushed)
			percpu_pass_over(&source->percpu, cpu);
		else
			percpu_read(&source->percpu, source->frame, cpu, scope_is_whole_cpus(setup->scope));
		rest_clocks(source, cpu);
	}
	make_room(source);
	source->online = setup->machine->online;
	start_missing_cpus(source);
}

#endif
