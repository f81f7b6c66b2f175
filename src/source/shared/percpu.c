#include "source/shared/percpu.h"

#include "base/clock.h"
#include "scope/affinity.h"

#include <errno.h>

/* perf's clock and ours differ in rate by less than one part in this many. */
#define CLOCK_RATE_SHARE 1000

static void close_cpu(struct percpu_cpu *state, size_t n_groups)
{
	/* A BPF map may keep the events alive for a while, and they would hold on to their counters. */
	for (size_t g = 0; state->counters && g < n_groups; g++) {
		perf_group_enable(&state->counters[g].fds, false);
		counter_close(&state->counters[g]);
	}
	dummy_groups_close(&state->dummies);
	free(state->counters);
	state->counters = NULL;
}

static void open_cpu(struct percpu *percpu, int cpu)
{
	const struct plan *plan = percpu->setup->plan;
	struct percpu_cpu *state = &percpu->cpus[cpu];
	bool can_fall_apart = false;

	state->counters = mem_alloc(plan->groups.n, sizeof(struct counter));
	state->failure = 0;
	for (size_t g = 0; g < plan->groups.n && !state->failure; g++) {
		const struct plan_group *group = &plan->groups.at[g];
		const struct plan_instance *instance =
			group->kind == GROUP_UNCORE ? NULL
						    : plan_instance_on(group, percpu->setup->machine->cpus[cpu].type);

		if (!instance)
			continue;

		/* A CPU shows that it was offline by a group that falls apart, for which that needs two members. */
		bool clock =
			(instance->slots.n == 1 && !can_fall_apart) || (percpu->clocks && group->kind == GROUP_CORE);

		can_fall_apart |= !instance->slots.at[0].attr.pinned;
		state->failure = counter_open(&state->counters[g], instance,
		                              (struct perf_target){ .pid = -1, .cpu = cpu }, clock);
	}
	if (state->failure)
		close_cpu(state, plan->groups.n);
	state->fresh = !state->failure;
}

static void start_fresh(struct percpu *percpu)
{
	struct reading reading;

	cpuset_each(cpu, &percpu->setup->machine->online)
		for (size_t g = 0; percpu->cpus[cpu].fresh && g < percpu->setup->plan->groups.n; g++)
			perf_group_enable(&percpu->cpus[cpu].counters[g].fds, true);
	percpu->started = moment_now();
	cpuset_each(cpu, &percpu->setup->machine->online)
		for (size_t g = 0; percpu->cpus[cpu].fresh && g < percpu->setup->plan->groups.n; g++)
			counter_read(&percpu->cpus[cpu].counters[g], &reading);
	cpuset_each(cpu, &percpu->setup->machine->online)
		if (percpu->cpus[cpu].fresh)
			percpu->cpus[cpu].read_at = clock_now();
}

static bool is_wanted(const struct percpu *percpu, int cpu)
{
	return scope_has_cpu(percpu->setup->scope, cpu) && !cpuset_has(&percpu->unused, cpu);
}

int percpu_open_missing(struct percpu *percpu)
{
	int failure = 0;

	cpuset_each(cpu, &percpu->setup->machine->online) {
		if (!percpu->cpus[cpu].counters && is_wanted(percpu, cpu))
			open_cpu(percpu, cpu);
		if (!failure && !perf_cpu_is_away(percpu->cpus[cpu].failure))
			failure = percpu->cpus[cpu].failure;
	}
	start_fresh(percpu);
	return failure;
}

int percpu_open(struct percpu *percpu, const struct source_setup *setup, bool clocks, const struct cpuset *unused)
{
	*percpu = (struct percpu){ .setup = setup, .unused = *unused, .clocks = clocks };
	percpu->cpus = mem_alloc((size_t)setup->machine->cpu_limit, sizeof(struct percpu_cpu));
	percpu->counts = mem_alloc(setup->layout->members.n, sizeof(*percpu->counts));
	for (int cpu = 0; cpu < setup->machine->cpu_limit; cpu++)
		percpu->cpus[cpu].times = mem_alloc(setup->plan->groups.n, sizeof(struct group_time));
	return percpu_open_missing(percpu);
}

/* Fills in the CPU's times, and the counts by member. False if its groups are dead. */
static bool read_cpu(struct percpu_cpu *state, const struct layout *layout, uint64_t interval_ns, uint64_t *counts)
{
	struct reading reading;

	memset(counts, 0, layout->members.n * sizeof(*counts));
	for (size_t g = 0; g < layout->groups.n; g++) {
		int status = counter_read(&state->counters[g], &reading);

		if (status == -ENODEV)
			return false;
		state->times[g] =
			status ? (struct group_time){ interval_ns, state->counters[g].fds.n ? 0 : interval_ns }
			       : reading.time;
		if (!status)
			counter_credit(&state->counters[g], &reading, counts + layout->groups.at[g].first);
	}
	return true;
}

/* A CPU that stays online through a suspend loses its counters' settings, which Linux writes only as it starts them. */
static void restart_cpu(const struct percpu_cpu *state, size_t n_groups)
{
	for (size_t g = 0; g < n_groups; g++)
		perf_group_enable(&state->counters[g].fds, false);
	for (size_t g = 0; g < n_groups; g++)
		perf_group_enable(&state->counters[g].fds, true);
}

/*
 * A hardware group's times stand still while a guest has the PMU. Its count is the host's for the whole interval all
 * the same, so both times are stretched to that, and their ratio stays. `began` is when the groups' reading began.
 */
static void allow_for_guests(struct percpu_cpu *state, const struct layout *layout, uint64_t began)
{
	uint64_t elapsed = since(began, state->read_at);

	state->read_at = clock_now();
	state->ran_guests = false;
	for (size_t g = 0; g < layout->groups.n; g++) {
		struct group_time *time = &state->times[g];

		if (layout->groups.at[g].kind != GROUP_CORE || !time->enabled ||
		    time->enabled >= elapsed - elapsed / CLOCK_RATE_SHARE)
			continue;
		time->running = (uint64_t)(MIN((double)time->running / (double)time->enabled, 1.0) * (double)elapsed);
		time->enabled = elapsed;
		state->ran_guests = true;
	}
}

static void add_slice(const struct percpu *percpu, struct frame *frame, int cpu)
{
	const struct percpu_cpu *state = &percpu->cpus[cpu];
	const struct frame_cpu *online = frame_cpu(frame, cpu);
	struct slice_key key = { .cpu = cpu,
		                 .type = (int8_t)percpu->setup->machine->cpus[cpu].type,
		                 .kind = SLICE_CPU };

	if (!state->counters)
		key.flags = perf_is_denial(state->failure) ? SLICE_DENIED : SLICE_MISSED;

	struct slice *slice = frame_add_slice(frame, key);

	slice->cpu_ns = online ? online->busy_ns : 0;
	for (size_t g = 0; g < frame->layout->groups.n; g++)
		if (frame->layout->groups.at[g].kind != GROUP_UNCORE)
			slice_times(frame, slice)[g] =
				key.flags ? (struct group_time){ frame->interval_ns, 0 } : state->times[g];
	if (key.flags)
		return;
	memcpy(slice_counts(frame, slice), percpu->counts, frame->layout->members.n * sizeof(*percpu->counts));
	for (size_t g = 0; g < frame->layout->groups.n; g++)
		if (state->times[g].running)
			counter_credit_subintervals(&state->counters[g], frame, slice, g);
}

void percpu_read(struct percpu *percpu, struct frame *frame, int cpu, bool slice)
{
	const struct layout *layout = frame->layout;
	struct percpu_cpu *state = &percpu->cpus[cpu];
	bool online = cpuset_has(&percpu->setup->machine->online, cpu) && is_wanted(percpu, cpu);
	bool returned = cpuset_has(&percpu->setup->machine->returned, cpu) && is_wanted(percpu, cpu);
	bool was_open = state->counters;
	uint64_t began = clock_now();

	state->fresh = false;
	if (was_open && !read_cpu(state, layout, frame->interval_ns, percpu->counts))
		close_cpu(state, layout->groups.n);
	if (state->counters && frame->follows_suspend)
		restart_cpu(state, layout->groups.n);
	if (state->counters && percpu->setup->plan->is_mediated)
		allow_for_guests(state, layout, began);
	state->missed = !state->counters && (online || !was_open);
	state->has_left = was_open && !state->counters;
	if (slice && (online || was_open || returned))
		add_slice(percpu, frame, cpu);
	if (!online)
		close_cpu(state, layout->groups.n);
	if (online && !state->counters && (!state->failure || perf_cpu_is_away(state->failure)))
		notices_add(&frame->notices, NOTICE_INFO, "CPU %d came online; it counts from the next interval", cpu);
	else if ((was_open || returned) && !online)
		notices_add(&frame->notices, NOTICE_INFO, "CPU %d went offline", cpu);
}

void percpu_pass_over(struct percpu *percpu, int cpu)
{
	struct percpu_cpu *state = &percpu->cpus[cpu];

	state->fresh = state->missed = state->has_left = false;
}

void percpu_leave(struct percpu *percpu, int cpu)
{
	close_cpu(&percpu->cpus[cpu], percpu->setup->plan->groups.n);
	cpuset_add(&percpu->unused, cpu);
}

bool percpu_is_spared(const struct percpu *percpu, int cpu)
{
	return cpuset_has(&percpu->setup->machine->isolated, cpu) && scope_spares_isolated_cpus(percpu->setup->scope);
}

void percpu_rotate(struct percpu *percpu, int cpu, const struct rotation_step *step)
{
	if (percpu->cpus[cpu].counters)
		dummy_groups_step(&percpu->cpus[cpu].dummies, percpu->setup, percpu->setup->machine->cpus[cpu].type,
		                  (struct perf_target){ .pid = -1, .cpu = cpu }, step);
}

void percpu_close(struct percpu *percpu)
{
	for (int cpu = 0; percpu->cpus && cpu < percpu->setup->machine->cpu_limit; cpu++) {
		close_cpu(&percpu->cpus[cpu], percpu->setup->plan->groups.n);
		free(percpu->cpus[cpu].times);
	}
	free(percpu->cpus);
	free(percpu->counts);
	*percpu = (struct percpu){ 0 };
}
