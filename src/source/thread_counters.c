#include "source/thread_counters.h"

#include "base/clock.h"
#include "source/residency.h"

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
	*plan = (struct watch_plan){ .setup = setup, .clock = true, .budget = perf_fd_budget() };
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
	struct perf_target target = watch->target;

	target.cpu = cpu;

	int status = counter_open(counter, instance, target, false);

	watch->descriptors += (long)counter->fds.n;
	plan->budget -= (long)counter->fds.n;
	return status;
}

static int open_probes(struct watch *watch, struct watch_plan *plan)
{
	const struct machine *machine = plan->setup->machine;
	int status = 0;

	if (!watch->probes)
		watch->probes = mem_alloc((size_t)machine->cpu_limit, sizeof(struct counter));
	cpuset_each(cpu, &machine->online)
		if (!status && !watch->probes[cpu].fds.n && scope_has_cpu(plan->setup->scope, cpu))
			status = open_counter(watch, plan, &watch->probes[cpu], NULL, cpu);
	return status;
}

int watch_open(struct watch *watch, struct watch_plan *plan, struct perf_target target)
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
		perf_group_enable(&watch->counters[i].fds, true);
	perf_group_enable(&watch->clock.fds, true);
	for (int cpu = 0; watch->probes && cpu < plan->setup->machine->cpu_limit; cpu++)
		perf_group_enable(&watch->probes[cpu].fds, true);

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

#define SLOW_START_NS 100000

/* One reading of a whole watch; the groups' own are in the plan's scratch arrays. */
struct pass {
	struct watch *watch;
	struct watch_plan *plan;
	struct frame *frame;
	struct slice_key key;
	size_t n_groups;
	uint64_t ran;       /* anywhere, by the first group that says so */
	uint64_t ran_least; /* the least that any says */
	uint64_t skew;      /* of all lanes */
};

static const struct reading *reading_of(const struct pass *pass, size_t lane, size_t g)
{
	return &pass->plan->readings[lane * pass->n_groups + g];
}

static void note_time(struct pass *pass, uint64_t enabled)
{
	pass->ran = pass->ran ?: enabled;
	pass->ran_least = MIN(pass->ran_least, enabled);
}

static uint64_t read_probes(const struct pass *pass, const struct lane *lane)
{
	const struct machine *machine = pass->plan->setup->machine;
	struct reading reading;
	uint64_t resident = 0;

	for (int cpu = MAX(lane->cpu, 0); cpu <= (lane->cpu < 0 ? machine->cpu_limit - 1 : lane->cpu); cpu++)
		if (machine->cpus[cpu].type == lane->type && counter_read(&pass->watch->probes[cpu], &reading) == 0)
			resident += reading.time.running;
	return resident;
}

/* False as soon as it is clear that the task did not run: most do not, and then one read is enough. */
static bool read_lanes(struct pass *pass)
{
	struct watch *watch = pass->watch;
	struct watch_plan *plan = pass->plan;
	/* Each of a command's tasks that runs meanwhile adds to the skew. */
	uint64_t tasks = watch->target.inherit ? (uint64_t)cpuset_count(&plan->setup->machine->online) : 1;

	if (counter_read(&watch->clock, &plan->readings[0]) == 0)
		note_time(pass, plan->readings[0].time.enabled);
	for (size_t lane = 0; lane < plan->lanes.n; lane++) {
		uint64_t start = plan->lanes.n > 1 || plan->by_cpu ? clock_now() : 0;

		for (size_t i = lane * pass->n_groups; i < (lane + 1) * pass->n_groups; i++) {
			plan->statuses[i] = counter_read(&watch->counters[i], &plan->readings[i]);
			/* A pinned group's enabled time stands still while it is thrown off. */
			if (plan->statuses[i] == 0 && !watch->counters[i].instance->slots.at[0].attr.pinned)
				note_time(pass, plan->readings[i].time.enabled);
			if (pass->ran_least == 0 && !watch->target.inherit && i == 0)
				return false;
		}
		plan->lane_times[lane] =
			(struct lane_time){ .resident = watch->probes ? read_probes(pass, &plan->lanes.at[lane]) : 0 };

		uint64_t span = start ? clock_now() - start : 0;

		plan->lane_times[lane].skew = (span + watch->spans[lane]) * tasks;
		pass->skew += plan->lane_times[lane].skew;
		watch->spans[lane] = span;
	}
	return true;
}

static uint64_t running_on_all_types(const struct pass *pass, size_t g)
{
	uint64_t running = 0;

	for (int type = 0; type < pass->frame->layout->n_types; type++)
		running += reading_of(pass, (size_t)type, g)->time.running;
	return running;
}

/* By the probes, or else by a group whose running times add up: it was never off the counters. */
static bool find_residency(const struct pass *pass)
{
	struct lane_time *lanes = pass->plan->lane_times;
	int n_types = pass->frame->layout->n_types;
	uint64_t found = 0;

	for (int type = 0; type < n_types; type++)
		found += lanes[type].resident;

	bool known = found && residency_accounts_for(found, pass->ran_least, pass->skew);

	for (size_t g = 0; g < pass->n_groups && !known; g++) {
		found = running_on_all_types(pass, g);
		known = found && residency_accounts_for(found, pass->ran_least, pass->skew);
		for (int type = 0; known && type < n_types; type++)
			lanes[type].resident = reading_of(pass, (size_t)type, g)->time.running;
	}
	for (int type = 0; type < n_types; type++)
		lanes[type].sole = known && lanes[type].resident == found;
	return known;
}

static struct slice *slice_in(const struct pass *pass, size_t lane, unsigned flags)
{
	struct slice_key key = pass->key;

	key.type = (int8_t)pass->plan->lanes.at[lane].type;
	key.cpu = pass->plan->lanes.at[lane].cpu;
	key.flags = (uint16_t)flags;
	return frame_add_slice(pass->frame, key);
}

static void add_group(const struct pass *pass, size_t lane, size_t g, struct group_time time)
{
	const struct counter *counter = &pass->watch->counters[lane * pass->n_groups + g];
	int status = pass->plan->statuses[lane * pass->n_groups + g];

	if (!time.enabled)
		return;

	struct slice *slice = slice_in(pass, lane, counter->fds.n && status && status != -EBUSY ? SLICE_MISSED : 0);

	slice_times(pass->frame, slice)[g].enabled += time.enabled;
	slice_times(pass->frame, slice)[g].running += counter->fds.n ? time.running : time.enabled;
	if (counter->fds.n)
		counter_credit(counter, reading_of(pass, lane, g),
		               slice_counts(pass->frame, slice) + pass->frame->layout->groups.at[g].first);
}

static void add_lane(const struct pass *pass, size_t lane, bool with_cpu_time)
{
	const struct lane *kinds = &pass->plan->lanes.at[lane];
	struct lane_time time = pass->plan->lane_times[lane];

	if (with_cpu_time && time.resident)
		slice_in(pass, lane, 0)->cpu_ns += time.resident;
	for (size_t g = 0; g < pass->n_groups; g++) {
		enum group_kind kind = pass->frame->layout->groups.at[g].kind;

		if (kind == GROUP_CORE ? kinds->core : kind == GROUP_SOFTWARE && kinds->software)
			add_group(pass, lane, g, residency_apply(reading_of(pass, lane, g)->time, time));
	}
}

/* Without residency nothing can be scaled: what was counted stands, and the rest of the time is a gap. */
static void add_unsure(const struct pass *pass, size_t g)
{
	size_t n_types = (size_t)pass->frame->layout->n_types;
	uint64_t running = running_on_all_types(pass, g);
	bool everywhere = true;

	for (size_t type = 0; type < n_types; type++) {
		uint64_t own = reading_of(pass, type, g)->time.running;

		add_group(pass, type, g, (struct group_time){ own, own });
		everywhere &= pass->watch->counters[type * pass->n_groups + g].fds.n > 0;
	}

	struct slice *gap = slice_in(pass, n_types, everywhere && !running ? 0 : SLICE_UNSURE);

	slice_times(pass->frame, gap)[g].enabled += since(pass->ran, running);
}

static void add_by_type(const struct pass *pass)
{
	struct watch_plan *plan = pass->plan;
	size_t anywhere = plan->lanes.n - 1;
	bool known = plan->by_type && find_residency(pass);

	plan->lane_times[anywhere] = (struct lane_time){ .resident = pass->ran, .sole = true };
	add_lane(pass, anywhere, !known);
	for (size_t type = 0; known && type < anywhere; type++)
		add_lane(pass, type, true);
	if (known || !plan->by_type)
		return;
	for (size_t g = 0; g < pass->n_groups; g++)
		if (pass->frame->layout->groups.at[g].kind == GROUP_CORE)
			add_unsure(pass, g);
	/* Probes opened now would not be inherited by children that already run. */
	if (!pass->watch->target.inherit) {
		uint64_t start = clock_now();

		pass->watch->target.on_exec = false;
		watch_add_probes(pass->watch, plan);
		for (size_t type = 0; type < anywhere; type++)
			pass->watch->spans[type] += clock_now() - start;
		watch_enable(pass->watch, plan);
	}
}

static void add_by_cpu(const struct pass *pass)
{
	struct slice_key key = pass->key;
	uint64_t found = 0;

	for (size_t lane = 0; lane < pass->plan->lanes.n; lane++) {
		add_lane(pass, lane, true);
		found += pass->plan->lane_times[lane].resident;
	}
	/* A CPU that came online later has no lane. */
	key.flags = SLICE_MISSED;
	if (!pass->plan->setup->scope->has_cpus && !residency_accounts_for(found, pass->ran_least, pass->skew))
		frame_add_unwatched(pass->frame, key, pass->ran_least - found);
}

void watch_rebase(struct watch *watch, struct watch_plan *plan)
{
	struct pass pass = { watch, plan, .n_groups = plan->setup->plan->groups.n, .ran_least = UINT64_MAX };

	if (watch->counters && watch->spans[0] > SLOW_START_NS)
		read_lanes(&pass);
}

uint64_t watch_read(struct watch *watch, struct watch_plan *plan, struct frame *frame, struct slice_key key)
{
	struct pass pass = { watch, plan, frame, key, frame->layout->groups.n, .ran_least = UINT64_MAX };

	if (!read_lanes(&pass))
		return 0;
	if (pass.ran_least == UINT64_MAX) {
		key.flags = SLICE_MISSED;
		frame_add_unwatched(frame, key, 1);
	}
	if (!pass.ran)
		return 0;
	if (plan->by_cpu) {
		add_by_cpu(&pass);
	} else if (plan->lanes.n > 1) {
		add_by_type(&pass);
	} else {
		plan->lane_times[0] = (struct lane_time){ .resident = pass.ran, .sole = true };
		add_lane(&pass, 0, true);
	}
	return pass.ran;
}
