#include "source/shared/thread_counters.h"

#include "base/clock.h"
#include "source/shared/residency.h"

#include <errno.h>

#define BUSY_NS NS_PER_MS

static const struct plan_instance *instance_in(const struct plan_group *group, const struct cpumap *cpumap)
{
	bool belongs = group->kind == GROUP_CORE ? cpumap->core : group->kind == GROUP_SOFTWARE && cpumap->software;

	return belongs ? plan_instance_on(group, MAX(cpumap->type, 0)) : NULL;
}

static void choose_cpumaps(struct counters_plan *plan)
{
	const struct source_setup *setup = plan->setup;
	const struct machine *machine = setup->machine;

	plan->by_cpu = setup->scope->has_cpus || view_is_of_cpus(setup->view);
	if (plan->by_cpu) {
		for (int cpu = 0; cpu < machine->cpu_limit; cpu++) {
			bool online = cpuset_has(&machine->online, cpu);

			/* One that is offline has a dummy event only, which tells if a task comes to run there. */
			if (scope_has_cpu(setup->scope, cpu) && (online || cpuset_has(&machine->present, cpu)))
				*vec_push(&plan->cpumaps) =
					(struct cpumap){ machine->cpus[cpu].type, cpu, online, online };
		}
	} else if (machine->n_types == 1) {
		*vec_push(&plan->cpumaps) = (struct cpumap){ 0, -1, true, true };
	} else {
		/* A CPU map's place is its type. Software groups count on every type at once, in a last map. */
		for (int type = 0; type < machine->n_types; type++)
			*vec_push(&plan->cpumaps) = (struct cpumap){ type, -1, true, false };
		*vec_push(&plan->cpumaps) = (struct cpumap){ TYPE_ALL, -1, false, true };
	}
}

void counters_plan_init(struct counters_plan *plan, const struct source_setup *setup)
{
	*plan = (struct counters_plan){ .setup = setup, .clock = true, .budget = perf_fd_budget() };
	choose_cpumaps(plan);
	vec_each(cpumap, &plan->cpumaps) {
		vec_each(group, &setup->plan->groups) {
			const struct plan_instance *instance = instance_in(group, cpumap);

			if (!instance)
				continue;
			plan->has_slots = true;
			plan->cost += counter_cost(instance);
			plan->clock &= instance->slots.at[0].attr.pinned;
			plan->by_type |= !cpumap->software;
		}
	}
	plan->clock |= setup->plan->is_mediated;
	plan->by_type |= setup->only_total && plan->cpumaps.n > 1 && !plan->by_cpu;
	plan->cost += plan->clock + (plan->by_cpu ? (long)plan->cpumaps.n : 0);
	plan->readings = mem_alloc(plan->cpumaps.n * setup->plan->groups.n, sizeof(struct reading));
	plan->statuses = mem_alloc(plan->cpumaps.n * setup->plan->groups.n, sizeof(int));
	plan->cpumap_times = mem_alloc(plan->cpumaps.n, sizeof(struct cpumap_time));
}

uint64_t counters_plan_time_in_scope(const struct counters_plan *plan, uint64_t ran)
{
	uint64_t resident = 0;

	for (size_t cpumap = 0; cpumap < plan->cpumaps.n; cpumap++)
		resident += plan->cpumap_times[cpumap].resident;
	return plan->setup->scope->has_cpus ? resident : ran;
}

void counters_plan_free(struct counters_plan *plan)
{
	vec_free(&plan->cpumaps);
	free(plan->readings);
	free(plan->statuses);
	free(plan->cpumap_times);
}

static int open_counter(struct thread_counters *counters, struct counters_plan *plan, struct counter *counter,
                        const struct plan_instance *instance, int cpu)
{
	struct perf_target target = counters->target;

	target.cpu = cpu;

	int status = counter_open(counter, instance, target, false);

	counters->descriptors += (long)counter->fds.n;
	plan->budget -= (long)counter->fds.n;
	return status;
}

static int open_dummies(struct thread_counters *counters, struct counters_plan *plan)
{
	const struct machine *machine = plan->setup->machine;
	int status = 0;

	if (!counters->dummies)
		counters->dummies = mem_alloc((size_t)machine->cpu_limit, sizeof(struct counter));
	for (int cpu = 0; cpu < machine->cpu_limit; cpu++)
		if (!status && !counters->dummies[cpu].fds.n && scope_has_cpu(plan->setup->scope, cpu) &&
		    (cpuset_has(&machine->online, cpu) || (plan->by_cpu && cpuset_has(&machine->present, cpu))))
			status = open_counter(counters, plan, &counters->dummies[cpu], NULL, cpu);
	return status;
}

/* With no step, it opens all that the plan needs. */
static void delay_rotation(struct thread_counters *counters, struct counters_plan *plan, int type,
                           const struct rotation_step *step)
{
	struct perf_target target = counters->target;

	if (!counters->delays)
		counters->delays = mem_alloc(TYPES_MAX, sizeof(struct dummy_groups));

	struct dummy_groups *dummies = &counters->delays[type];
	long had = dummy_groups_descriptors(dummies);

	target.cpu = -1;
	dummies->refused |= plan->budget < (long)DUMMY_GROUPS_MAX * DUMMY_GROUP_DESCRIPTORS;
	if (step)
		dummy_groups_step(dummies, plan->setup, type, target, step);
	else
		dummy_groups_open(dummies, plan->setup, type, target);
	counters->descriptors += dummy_groups_descriptors(dummies) - had;
	plan->budget -= dummy_groups_descriptors(dummies) - had;
}

int thread_counters_open(struct thread_counters *counters, struct counters_plan *plan, struct perf_target target)
{
	size_t n_groups = plan->setup->plan->groups.n;
	int status = 0;

	if (plan->budget < plan->cost)
		return -EMFILE;
	*counters = (struct thread_counters){ .target = target };
	counters->groups = mem_alloc(plan->cpumaps.n * n_groups, sizeof(struct counter));
	counters->spans = mem_alloc(plan->cpumaps.n, sizeof(uint64_t));
	for (size_t i = 0; i < plan->cpumaps.n * n_groups && !status; i++) {
		const struct cpumap *cpumap = &plan->cpumaps.at[i / n_groups];
		const struct plan_instance *instance = instance_in(&plan->setup->plan->groups.at[i % n_groups], cpumap);

		if (instance)
			status = open_counter(counters, plan, &counters->groups[i], instance, cpumap->cpu);
	}
	if (!status && plan->clock)
		status = open_counter(counters, plan, &counters->clock, NULL, -1);
	if (!status && plan->by_cpu)
		status = open_dummies(counters, plan);
	for (int type = 0; !status && target.inherit && type < plan->setup->machine->n_types; type++)
		delay_rotation(counters, plan, type, NULL);
	if (status)
		thread_counters_close(counters, plan);
	return status;
}

void thread_counters_add_dummies(struct thread_counters *counters, struct counters_plan *plan)
{
	if (counters->groups && plan->by_type && plan->budget >= cpuset_count(&plan->setup->machine->online))
		open_dummies(counters, plan);
}

void thread_counters_enable(const struct thread_counters *counters, const struct counters_plan *plan)
{
	uint64_t start = clock_now();

	if (!counters->groups || counters->target.on_exec)
		return;
	for (size_t i = 0; i < plan->cpumaps.n * plan->setup->plan->groups.n; i++)
		perf_group_enable(&counters->groups[i].fds, true);
	perf_group_enable(&counters->clock.fds, true);
	for (int cpu = 0; counters->dummies && cpu < plan->setup->machine->cpu_limit; cpu++)
		perf_group_enable(&counters->dummies[cpu].fds, true);

	uint64_t span = clock_now() - start;

	for (size_t cpumap = 0; cpumap < plan->cpumaps.n; cpumap++)
		counters->spans[cpumap] += span;
}

/* A thread that sleeps is looked at less and less often. */
static void split(struct thread_counters *counters, const struct counters_plan *plan, unsigned subinterval)
{
	size_t n_groups = plan->setup->plan->groups.n;
	unsigned idle = counters->idle_splits++;
	uint64_t running[TYPES_MAX] = { 0 };

	counters->busy_types = 0;
	for (size_t i = 0; !(idle & (idle - 1)) && i < plan->cpumaps.n * n_groups; i++) {
		struct counter *counter = &counters->groups[i];

		if (!counter->fds.n || counter->instance->type == TYPE_ALL)
			continue;

		struct group_time change = counter_split(counter, subinterval);

		if (change.enabled)
			counters->idle_splits = 0;
		else if (counters->idle_splits && !counters->target.inherit &&
		         !counter->instance->slots.at[0].attr.pinned)
			return;
		running[counter->instance->type] += change.running;
		counters->busy_types |= (unsigned)(running[counter->instance->type] >= BUSY_NS)
		                        << counter->instance->type;
	}
}

void thread_counters_rotate(struct thread_counters *counters, struct counters_plan *plan,
                            const struct rotation_step *step)
{
	if (!counters->groups)
		return;
	if (step->splits)
		split(counters, plan, step->subinterval);
	for (int type = 0; type < plan->setup->machine->n_types; type++)
		if (counters->busy_types >> type & 1)
			delay_rotation(counters, plan, type, step);
}

bool thread_counters_have_hung_up(const struct thread_counters *counters, const struct counters_plan *plan)
{
	for (size_t i = 0; counters->groups && i < plan->cpumaps.n * plan->setup->plan->groups.n; i++)
		if (counters->groups[i].fds.n)
			return counter_has_hung_up(&counters->groups[i]);
	return true;
}

void thread_counters_leave_offline_cpus(struct thread_counters *counters, struct counters_plan *plan)
{
	size_t n_groups = plan->setup->plan->groups.n;

	for (size_t at = 0; counters->groups && plan->by_cpu && at < plan->cpumaps.n; at++) {
		struct cpumap *cpumap = &plan->cpumaps.at[at];
		struct counter *groups = &counters->groups[at * n_groups];
		bool blocks = false;

		if (cpuset_has(&plan->setup->machine->online, cpumap->cpu))
			continue;
		for (size_t g = 0; g < n_groups; g++)
			blocks |= groups[g].fds.n &&
			          perf_blocks_births(&groups[g].instance->slots.at[0].attr, cpumap->cpu);
		if (!blocks)
			continue;
		for (size_t g = 0; g < n_groups; g++)
			counter_close(&groups[g]);
		cpumap->core = cpumap->software = false;
	}
}

void thread_counters_close(struct thread_counters *counters, struct counters_plan *plan)
{
	for (size_t i = 0; counters->groups && i < plan->cpumaps.n * plan->setup->plan->groups.n; i++)
		counter_close(&counters->groups[i]);
	for (int cpu = 0; counters->dummies && cpu < plan->setup->machine->cpu_limit; cpu++)
		counter_close(&counters->dummies[cpu]);
	for (int type = 0; counters->delays && type < TYPES_MAX; type++)
		dummy_groups_close(&counters->delays[type]);
	free(counters->delays);
	counter_close(&counters->clock);
	plan->budget += counters->descriptors;
	free(counters->groups);
	free(counters->dummies);
	free(counters->spans);
	*counters = (struct thread_counters){ 0 };
}
