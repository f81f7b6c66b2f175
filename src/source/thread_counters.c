#include "source/thread_counters.h"

#include "base/clock.h"
#include "source/residency.h"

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

#define SLOW_START_NS 100000

/* One reading of all of a thread's counters; the groups' own are in the plan's scratch arrays. */
struct pass {
	struct thread_counters *counters;
	struct counters_plan *plan;
	struct frame *frame;
	struct slice_key key;
	size_t n_groups;
	uint64_t ran;       /* anywhere, by the first group that says so */
	uint64_t ran_least; /* the least that any says */
	uint64_t skew;      /* of all CPU maps */
};

static const struct reading *reading_of(const struct pass *pass, size_t cpumap, size_t g)
{
	return &pass->plan->readings[cpumap * pass->n_groups + g];
}

static void note_time(struct pass *pass, uint64_t enabled)
{
	pass->ran = pass->ran ?: enabled;
	pass->ran_least = MIN(pass->ran_least, enabled);
}

static uint64_t read_dummies(const struct pass *pass, const struct cpumap *cpumap)
{
	const struct machine *machine = pass->plan->setup->machine;
	struct reading reading;
	uint64_t resident = 0;

	for (int cpu = MAX(cpumap->cpu, 0); cpu <= (cpumap->cpu < 0 ? machine->cpu_limit - 1 : cpumap->cpu); cpu++)
		if ((cpumap->cpu >= 0 || machine->cpus[cpu].type == cpumap->type) &&
		    counter_read(&pass->counters->dummies[cpu], &reading) == 0)
			resident += reading.time.running;
	return resident;
}

/* False as soon as it is clear that the task did not run: most do not, and then one read is enough. */
static bool read_cpumaps(struct pass *pass)
{
	struct thread_counters *counters = pass->counters;
	struct counters_plan *plan = pass->plan;
	/* Each of a command's tasks that runs meanwhile adds to the skew. */
	uint64_t tasks = counters->target.inherit ? (uint64_t)cpuset_count(&plan->setup->machine->online) : 1;
	bool has_seen_it_run = false;

	for (size_t cpumap = 0; cpumap < plan->cpumaps.n; cpumap++) {
		uint64_t start = plan->cpumaps.n > 1 || plan->by_cpu ? clock_now() : 0;

		if (cpumap == 0 && counter_read(&counters->clock, &plan->readings[0]) == 0)
			note_time(pass, plan->readings[0].time.enabled);
		for (size_t i = cpumap * pass->n_groups; i < (cpumap + 1) * pass->n_groups; i++) {
			plan->statuses[i] = counter_read(&counters->groups[i], &plan->readings[i]);
			/* A group's enabled time stands still while it is pinned and thrown off, or a guest has the
			 * PMU. */
			if (plan->statuses[i] == 0 && !counters->groups[i].instance->slots.at[0].attr.pinned &&
			    !plan->setup->plan->is_mediated)
				note_time(pass, plan->readings[i].time.enabled);
			if (pass->ran_least == 0 && !counters->target.inherit && !has_seen_it_run)
				return false;
			has_seen_it_run |= plan->readings[i].time.running || pass->ran_least != UINT64_MAX;
		}
		plan->cpumap_times[cpumap] = (struct cpumap_time){
			.resident = counters->dummies ? read_dummies(pass, &plan->cpumaps.at[cpumap]) : 0
		};

		uint64_t span = start ? clock_now() - start : 0;

		plan->cpumap_times[cpumap].skew = (span + counters->spans[cpumap]) * tasks;
		pass->skew += plan->cpumap_times[cpumap].skew;
		counters->spans[cpumap] = span;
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

/* By the dummy events, or else by a group whose running times add up: it was never off the counters. */
static bool find_residency(const struct pass *pass)
{
	struct cpumap_time *cpumaps = pass->plan->cpumap_times;
	int n_types = pass->frame->layout->n_types;
	uint64_t found = 0;

	for (int type = 0; type < n_types; type++)
		found += cpumaps[type].resident;

	bool known = found && residency_accounts_for(found, pass->ran_least, pass->skew);

	for (size_t g = 0; g < pass->n_groups && !known; g++) {
		found = running_on_all_types(pass, g);
		known = found && residency_accounts_for(found, pass->ran_least, pass->skew);
		for (int type = 0; known && type < n_types; type++)
			cpumaps[type].resident = reading_of(pass, (size_t)type, g)->time.running;
	}
	for (int type = 0; type < n_types; type++)
		cpumaps[type].sole = known && cpumaps[type].resident == found;
	return known;
}

static struct slice *slice_in(const struct pass *pass, size_t cpumap, unsigned flags)
{
	struct slice_key key = pass->key;

	key.type = (int8_t)pass->plan->cpumaps.at[cpumap].type;
	key.cpu = pass->plan->cpumaps.at[cpumap].cpu;
	key.flags = (uint16_t)flags;
	return frame_add_slice(pass->frame, key);
}

static void add_group(const struct pass *pass, size_t cpumap, size_t g, struct group_time time)
{
	const struct counter *counter = &pass->counters->groups[cpumap * pass->n_groups + g];
	int status = pass->plan->statuses[cpumap * pass->n_groups + g];

	if (!time.enabled)
		return;

	struct slice *slice = slice_in(pass, cpumap, counter->fds.n && status && status != -EBUSY ? SLICE_MISSED : 0);

	slice_times(pass->frame, slice)[g].enabled += time.enabled;
	slice_times(pass->frame, slice)[g].running += counter->fds.n ? time.running : time.enabled;
	if (counter->fds.n)
		counter_credit(counter, reading_of(pass, cpumap, g),
		               slice_counts(pass->frame, slice) + pass->frame->layout->groups.at[g].first);
	if (reading_of(pass, cpumap, g)->time.running)
		counter_credit_subintervals(counter, pass->frame, slice, g);
}

/* A group that counts the host only must not be scaled over the time in a guest, which its enabled time leaves out. */
static struct cpumap_time less_guest_time(const struct pass *pass, struct cpumap_time time, struct group_time kernel)
{
	if (pass->plan->setup->plan->is_mediated && kernel.enabled && kernel.enabled < pass->ran)
		time.resident = (uint64_t)((double)time.resident * (double)kernel.enabled / (double)pass->ran);
	return time;
}

static void add_cpumap(const struct pass *pass, size_t cpumap, bool with_cpu_time)
{
	const struct cpumap *kinds = &pass->plan->cpumaps.at[cpumap];
	struct cpumap_time time = pass->plan->cpumap_times[cpumap];

	if (with_cpu_time && time.resident)
		slice_in(pass, cpumap, 0)->cpu_ns += time.resident;
	for (size_t g = 0; g < pass->n_groups; g++) {
		enum group_kind kind = pass->frame->layout->groups.at[g].kind;
		struct group_time kernel = reading_of(pass, cpumap, g)->time;

		/* Software events never wait for a counter, so any difference from the residency is skew. */
		if (kind == GROUP_SOFTWARE && kinds->software && pass->plan->statuses[cpumap * pass->n_groups + g] == 0)
			add_group(pass, cpumap, g, (struct group_time){ kernel.running, kernel.running });
		else if (kind == GROUP_CORE ? kinds->core : kind == GROUP_SOFTWARE && kinds->software)
			add_group(pass, cpumap, g, residency_apply(kernel, less_guest_time(pass, time, kernel)));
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
		everywhere &= pass->counters->groups[type * pass->n_groups + g].fds.n > 0;
	}

	/* Unless every group saw it run, it may have done so between their starts or their readings. */
	bool starved = everywhere && !running && pass->ran_least;
	struct slice *gap = slice_in(pass, n_types, starved ? 0 : SLICE_UNSURE);

	slice_times(pass->frame, gap)[g].enabled += since(pass->ran, running);
	notices_add(&pass->frame->notices, NOTICE_INFO,
	            "how long some tasks ran on each core type is not known, so their counts cannot be scaled");
}

static void add_by_type(const struct pass *pass)
{
	struct counters_plan *plan = pass->plan;
	size_t anywhere = plan->cpumaps.n - 1;
	bool known = plan->by_type && find_residency(pass);

	plan->cpumap_times[anywhere] = (struct cpumap_time){ .resident = pass->ran, .sole = true };
	add_cpumap(pass, anywhere, !known);
	for (size_t type = 0; known && type < anywhere; type++)
		add_cpumap(pass, type, true);
	if (known || !plan->by_type)
		return;
	for (size_t g = 0; g < pass->n_groups; g++)
		if (pass->frame->layout->groups.at[g].kind == GROUP_CORE)
			add_unsure(pass, g);
	/* Dummy events opened now would not be inherited by children that already run. */
	if (!pass->counters->target.inherit) {
		uint64_t start = clock_now();

		pass->counters->target.on_exec = false;
		thread_counters_add_dummies(pass->counters, plan);
		for (size_t type = 0; type < anywhere; type++)
			pass->counters->spans[type] += clock_now() - start;
		thread_counters_enable(pass->counters, plan);
	}
}

static void add_late_cpu(const struct pass *pass, int cpu, uint64_t ns)
{
	struct slice_key key = pass->key;

	key.cpu = cpu;
	key.flags = SLICE_MISSED;
	frame_add_unwatched(pass->frame, key, ns);
	notices_add(&pass->frame->notices, NOTICE_PROBLEM,
	            "tasks ran on a CPU that was not online when their groups were opened, and are not counted there");
}

static void add_by_cpu(const struct pass *pass)
{
	uint64_t found = 0;

	for (size_t cpumap = 0; cpumap < pass->plan->cpumaps.n; cpumap++) {
		uint64_t resident = pass->plan->cpumap_times[cpumap].resident;

		if (pass->plan->cpumaps.at[cpumap].software)
			add_cpumap(pass, cpumap, true);
		else if (resident)
			add_late_cpu(pass, pass->plan->cpumaps.at[cpumap].cpu, resident);
		found += resident;
	}
	/* A CPU that was plugged in later has no CPU map. */
	if (!pass->plan->setup->scope->has_cpus && !residency_accounts_for(found, pass->ran_least, pass->skew))
		add_late_cpu(pass, -1, pass->ran_least - found);
}

void thread_counters_rebase(struct thread_counters *counters, struct counters_plan *plan)
{
	struct pass pass = { counters, plan, .n_groups = plan->setup->plan->groups.n, .ran_least = UINT64_MAX };

	if (counters->groups && counters->spans[0] > SLOW_START_NS)
		read_cpumaps(&pass);
}

uint64_t thread_counters_read(struct thread_counters *counters, struct counters_plan *plan, struct frame *frame,
                              struct slice_key key)
{
	struct pass pass = { counters, plan, frame, key, frame->layout->groups.n, .ran_least = UINT64_MAX };

	if (!read_cpumaps(&pass))
		return 0;
	if (pass.ran_least == UINT64_MAX) {
		key.flags = SLICE_MISSED;
		frame_add_unwatched(frame, key, 1);
		notices_add(&frame->notices, NOTICE_INFO, "some tasks' groups could not be read in this interval");
	}
	if (!pass.ran)
		return 0;
	counters->idle_splits = 0;
	if (plan->by_cpu) {
		add_by_cpu(&pass);
	} else if (plan->cpumaps.n > 1) {
		add_by_type(&pass);
	} else {
		plan->cpumap_times[0] = (struct cpumap_time){ .resident = pass.ran, .sole = true };
		add_cpumap(&pass, 0, true);
	}
	return pass.ran;
}
