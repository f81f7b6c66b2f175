/* Opening and closing watches; watch_read.c reads them. */
#include "source/watch.h"

#include "base/clock.h"
#include "frame/residency.h"

#include <errno.h>

static const struct plan_instance *instance_in(const struct plan_group *group, const struct lane *lane)
{
	bool belongs = group->kind == GROUP_CORE ? lane->core : group->kind == GROUP_SOFTWARE && lane->software;

	return belongs ? plan_instance_on(group, MAX(lane->type, 0)) : NULL;
}

static void choose_lanes(struct watch_plan *plan)
{
	const struct source_setup *setup = plan->setup;
	const struct machine *machine = setup->machine;

	plan->by_cpu = setup->scope->has_cpus || view_is_of_cpus(setup->view);
	if (plan->by_cpu) {
		cpuset_each(cpu, &machine->online)
			if (scope_has_cpu(setup->scope, cpu))
				*vec_push(&plan->lanes) = (struct lane){ machine->cpus[cpu].type, cpu, true, true };
	} else if (machine->n_types == 1) {
		*vec_push(&plan->lanes) = (struct lane){ 0, -1, true, true };
	} else {
		/* A lane's place is its type. Software groups count on every type at once, in a last lane of their own.
		 */
		for (int type = 0; type < machine->n_types; type++)
			*vec_push(&plan->lanes) = (struct lane){ type, -1, true, false };
		*vec_push(&plan->lanes) = (struct lane){ TYPE_ALL, -1, false, true };
	}
}

void watch_plan_init(struct watch_plan *plan, const struct source_setup *setup)
{
	*plan = (struct watch_plan){ .setup = setup, .clock = true, .budget = counter_budget() };
	choose_lanes(plan);
	vec_each(lane, &plan->lanes) {
		vec_each(group, &setup->plan->groups) {
			const struct plan_instance *instance = instance_in(group, lane);

			if (!instance)
				continue;
			plan->has_slots = true;
			plan->cost += counter_cost(instance);
			plan->clock &= instance->slots.at[0].attr.pinned;
			plan->by_type |= !lane->software;
		}
	}
	plan->cost += plan->clock + (plan->by_cpu ? (long)plan->lanes.n : 0);
	plan->readings = mem_alloc(plan->lanes.n * setup->plan->groups.n, sizeof(struct reading));
	plan->statuses = mem_alloc(plan->lanes.n * setup->plan->groups.n, sizeof(int));
	plan->lane_times = mem_alloc(plan->lanes.n, sizeof(struct lane_time));
}

void watch_plan_free(struct watch_plan *plan)
{
	vec_free(&plan->lanes);
	free(plan->readings);
	free(plan->statuses);
	free(plan->lane_times);
}

static int open_counter(struct watch *watch, struct watch_plan *plan, struct counter *counter,
                        const struct plan_instance *instance, int cpu)
{
	struct counter_target target = watch->target;

	target.cpu = cpu;

	int status = counter_open(counter, instance, target);

	watch->descriptors += counter->n;
	plan->budget -= counter->n;
	return status;
}

static int open_probes(struct watch *watch, struct watch_plan *plan)
{
	const struct machine *machine = plan->setup->machine;
	int status = 0;

	if (!watch->probes)
		watch->probes = mem_alloc((size_t)machine->cpu_limit, sizeof(struct counter));
	cpuset_each(cpu, &machine->online)
		if (!status && !watch->probes[cpu].n && scope_has_cpu(plan->setup->scope, cpu))
			status = open_counter(watch, plan, &watch->probes[cpu], NULL, cpu);
	return status;
}

int watch_open(struct watch *watch, struct watch_plan *plan, struct counter_target target)
{
	size_t n_groups = plan->setup->plan->groups.n;
	int status = 0;

	if (plan->budget < plan->cost)
		return -EMFILE;
	*watch = (struct watch){ .target = target };
	watch->counters = mem_alloc(plan->lanes.n * n_groups, sizeof(struct counter));
	watch->spans = mem_alloc(plan->lanes.n, sizeof(uint64_t));
	for (size_t i = 0; i < plan->lanes.n * n_groups && !status; i++) {
		const struct lane *lane = &plan->lanes.at[i / n_groups];
		const struct plan_instance *instance = instance_in(&plan->setup->plan->groups.at[i % n_groups], lane);

		if (instance)
			status = open_counter(watch, plan, &watch->counters[i], instance, lane->cpu);
	}
	if (!status && plan->clock)
		status = open_counter(watch, plan, &watch->clock, NULL, -1);
	if (!status && plan->by_cpu)
		status = open_probes(watch, plan);
	if (status)
		watch_close(watch, plan);
	return status;
}

void watch_add_probes(struct watch *watch, struct watch_plan *plan)
{
	if (watch->counters && plan->by_type && plan->budget >= cpuset_count(&plan->setup->machine->online))
		open_probes(watch, plan);
}

void watch_enable(const struct watch *watch, const struct watch_plan *plan)
{
	uint64_t start = clock_now();

	if (!watch->counters || watch->target.on_exec)
		return;
	for (size_t i = 0; i < plan->lanes.n * plan->setup->plan->groups.n; i++)
		counter_enable(&watch->counters[i]);
	counter_enable(&watch->clock);
	for (int cpu = 0; watch->probes && cpu < plan->setup->machine->cpu_limit; cpu++)
		counter_enable(&watch->probes[cpu]);

	uint64_t span = clock_now() - start;

	for (size_t lane = 0; lane < plan->lanes.n; lane++)
		watch->spans[lane] += span;
}

void watch_close(struct watch *watch, struct watch_plan *plan)
{
	for (size_t i = 0; watch->counters && i < plan->lanes.n * plan->setup->plan->groups.n; i++)
		counter_close(&watch->counters[i]);
	for (int cpu = 0; watch->probes && cpu < plan->setup->machine->cpu_limit; cpu++)
		counter_close(&watch->probes[cpu]);
	counter_close(&watch->clock);
	plan->budget += watch->descriptors;
	free(watch->counters);
	free(watch->probes);
	free(watch->spans);
	*watch = (struct watch){ 0 };
}
