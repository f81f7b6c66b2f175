/* From a reading of a thread's counters to its slices, by core type or by CPU. */
#include "source/shared/thread_counters.h"

#include "base/clock.h"
#include "source/shared/residency.h"

#include <errno.h>

/* A thread that ran so long while its groups were opened needs a baseline for its CPU maps too. */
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
			/* Enabled time stands still while a pinned group is thrown off, or a guest has the PMU. */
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
	key.flags = (uint8_t)flags;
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
	            "tasks ran on a CPU that was not online when their groups were opened, or has been offline since, "
	            "and are not counted there");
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
