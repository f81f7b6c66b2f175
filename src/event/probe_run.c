#include "event/probe_run.h"

#include "base/clock.h"
#include "event/probe_open.h"

#include <unistd.h>

/* In the thread's CPU time. All the spins together outlast several rotations of other users' groups, at 4 ms each. */
#define SPIN_NS (NS_PER_MS / 2)
#define SPINS_MAX 60
#define COUNTERS_MAX 40
/* Closing each takes some 50 ms, so in a plan with more they are stood in for. */
#define REAL_TRACEPOINTS_MAX 16

typedef VEC(perf_group) perf_groups;

struct reading {
	uint64_t n, running;
	uint64_t counts[GROUP_MEMBERS_MAX + 1];
};

/* Opens and enables one more group. */
static int start(perf_groups *open, const struct plan_instance *instance, bool real_tracepoints)
{
	int cpu = cpuset_next(&instance->cpus, 0);
	perf_group *group = vec_push(open);

	vec_each(slot, &instance->slots) {
		struct perf_event_attr attr = probe_attr(&slot->attr, real_tracepoints);

		attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_RUNNING;

		int status = perf_group_add(group, &attr, (struct perf_target){ .pid = cpu < 0 ? 0 : -1, .cpu = cpu });

		if (status)
			return status;
	}
	perf_group_enable(group, true);
	return 0;
}

static void spin(void)
{
	uint64_t until = clock_read(CLOCK_THREAD_CPUTIME_ID) + SPIN_NS;

	while (clock_read(CLOCK_THREAD_CPUTIME_ID) < until)
		continue;
}

/* A pinned group that got no counters reads as nothing. */
static bool runs(int leader, struct reading *reading)
{
	for (int i = 0; i < SPINS_MAX && !reading->running; i++) {
		spin();
		if (read(leader, reading, sizeof(*reading)) <= 0)
			return false;
	}
	return reading->running;
}

static size_t count_tracepoints(const struct plan *plan)
{
	size_t n = 0;

	vec_each(group, &plan->groups)
		if (group->instances.n)
			vec_each(slot, &group->instances.at[0].slots)
				n += slot->attr.type == PERF_TYPE_TRACEPOINT;
	return n;
}

/* Pinned groups get the counters first, in the order they were opened. True if there were any. */
static bool start_pinned(perf_groups *open, const struct plan *plan, const struct plan_instance *instance)
{
	vec_each(group, &plan->groups) {
		const struct plan_instance *other =
			group->kind == GROUP_CORE ? plan_instance_on(group, instance->type) : NULL;

		if (other == instance && instance->slots.at[0].attr.pinned)
			break;
		if (other && other->slots.at[0].attr.pinned)
			start(open, other, false);
	}
	return open->n;
}

/* plan_probe finds the counters that never move only under a hypervisor that shows itself. */
static char *find_dead_cycles(const struct plan_instance *instance, const struct reading *reading)
{
	for (size_t i = 0; i < instance->slots.n; i++) {
		const struct perf_event_attr *attr = &instance->slots.at[i].attr;

		if (attr->type == PERF_TYPE_HARDWARE &&
		    (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES && !attr->exclude_user &&
		    !attr->exclude_host && !reading->counts[i])
			return mem_strdup(
				"cycles stay 0 while the task runs: the hypervisor's PMU does not really count. "
				"Use -P software");
	}
	return NULL;
}

static char *explain_starved(const struct machine *machine, bool beside_pinned)
{
	char *advice = beside_pinned
	                       ? mem_strdup("the pinned groups (:D) leave too few. Use a smaller group, or pin fewer")
	                       : perf_advise_starved(machine);
	char *reason = mem_printf("starved: it opens, but never gets the counters. Most likely %s", advice);

	free(advice);
	return reason;
}

struct run_result probe_run(const struct plan *plan, const struct plan_instance *instance,
                            const struct machine *machine)
{
	struct run_result ran = { RUN_FAILED, NULL };
	struct cpuset before = cpuset_affinity(0);
	struct reading reading = { 0 };
	perf_groups open = { 0 };

	if (!instance->slots.n)
		return (struct run_result){ instance->reason ? RUN_FAILED : RUN_COUNTED, NULL };
	if (instance->type != TYPE_ALL && !cpuset_run_on(&machine->types[instance->type].cpus))
		return (struct run_result){
			RUN_NOT_TRIED, mem_printf("it opens, but grouptop may not run on any CPU of %s", instance->pmu)
		};

	bool beside_pinned = start_pinned(&open, plan, instance);
	int status = start(&open, instance, count_tracepoints(plan) <= REAL_TRACEPOINTS_MAX);

	if (status)
		ran.reason = mem_printf("the kernel refuses it: %s", strerror(-status));
	else if (!runs(open.at[open.n - 1].at[0], &reading))
		ran.reason = explain_starved(machine, beside_pinned);
	else
		ran.reason = find_dead_cycles(instance, &reading);
	if (!ran.reason)
		ran.result = RUN_COUNTED;
	vec_each(group, &open)
		perf_group_close(group);
	vec_free(&open);
	cpuset_run_on(&before);
	return ran;
}

struct capacity probe_capacity(const struct machine *machine, int type)
{
	struct plan_request request = { .only_type = machine->types[type].name };
	struct capacity capacity = { 0 };
	char *events = NULL;

	request.as_group = true;
	for (int n = 1; n == capacity.open + 1 && n <= COUNTERS_MAX; n++) {
		struct plan plan = { 0 };
		struct error ignored;

		mem_append(&events, "%scycles:u", events ? "," : "");
		request.events = events;
		if (plan_add(&plan, machine, &request, &ignored))
			break;
		plan_probe(&plan, machine, false);

		const struct plan_instance *instance = plan_instance_on(plan.groups.at, type);

		capacity.open += instance && instance->slots.n == (size_t)n;
		if (capacity.open == n && capacity.run == n - 1) {
			struct run_result ran = probe_run(&plan, instance, machine);

			capacity.run += ran.result != RUN_FAILED;
			free(ran.reason);
		}
		plan_free(&plan);
	}
	free(events);
	return capacity;
}
