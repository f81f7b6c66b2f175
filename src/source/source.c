/* What all sources have in common: the interval, the CPUs, names, uncore groups and notices. */
#include "base/clock.h"
#include "base/file.h"
#include "event/perf.h"
#include "frame/sum.h"
#include "frame/task_stats.h"
#include "machine/cgroups.h"
#include "machine/gauges.h"
#include "machine/procfs.h"
#include "machine/suspend.h"
#include "scope/affinity.h"
#include "source/driver.h"
#include "source/shared/sanity_checks.h"
#include "source/shared/suspend_gap.h"
#include "source/shared/times.h"
#include "source/shared/uncore.h"

#include <errno.h>

/* A reading that is held up for longer ends the interval at different times on different rows, so another follows it.
 */
#define HELD_UP_NS (3 * NS_PER_MS)
#define READINGS_MAX 3

struct source {
	struct source_context context;
	enum source_kind kind;
	const struct driver *driver;
	void *state;
	uncore_counters uncore;
	struct times *times;
	struct rotation rotation;
	struct proc_cpu *cpus, *cpus_before;
	struct gauges gauges;
	enum view view;
	bool wants_breakdown; /* on the screen */
	bool working[CPUS_MAX];
	uint64_t read_at, reading_ns; /* when the last reading began, and how long it took */
	int64_t suspend_clock;        /* as it was before the last reading */
};

static const struct driver *const drivers[] = {
	[SOURCE_CPU] = &cpu_driver,
#if HAVE_BPF
	[SOURCE_BPF] = &bpf_driver,
#endif
	[SOURCE_THREAD] = &thread_driver,
	[SOURCE_LAUNCH] = &launch_driver,
};

/* On a large machine /proc/stat takes milliseconds, which would be part of every run's duration. */
static bool is_lean(const struct source *source)
{
	return source->context.setup.only_total && source->kind == SOURCE_LAUNCH;
}

static bool read_cpus(struct source *source, struct proc_cpu *cpus)
{
	return !is_lean(source) &&
	       procfs_cpus(cpus, source->context.setup.machine->cpu_limit, &source->context.forks) == 0;
}

static void add_cpus(struct source *source, struct frame *frame)
{
	const struct machine *machine = source->context.setup.machine;
	struct proc_cpu *before = source->cpus, *now = source->cpus_before;

	source->cpus = now;
	source->cpus_before = before;

	bool known = read_cpus(source, now);

	cpuset_each(cpu, &machine->online) {
		/* /proc/stat moves in ticks. An interval that holds none goes as the one before it did. */
		uint64_t idle_ns = since(now[cpu].idle_ns, before[cpu].idle_ns);
		bool worked = now[cpu].user_ns + now[cpu].system_ns > before[cpu].user_ns + before[cpu].system_ns;

		if (worked || idle_ns)
			source->working[cpu] = worked;

		uint64_t busy_ns = before[cpu].online && source->working[cpu] ? since(frame->interval_ns, idle_ns) : 0;

		*vec_push(&frame->cpus) = (struct frame_cpu){ machine->cpus[cpu], known ? busy_ns : COUNT_UNKNOWN };
		frame->gauges[GAUGE_STEAL] += before[cpu].online ? since(now[cpu].steal_ns, before[cpu].steal_ns) : 0;
	}
	if (!known)
		frame->gauges[GAUGE_STEAL] = COUNT_UNKNOWN;
}

/* /proc/stat has a CPU's user and system time, and nothing else of its tasks' accounting. */
static void add_cpu_times(const struct source *source, struct frame *frame)
{
	unsigned members = task_stats_wanted(frame->layout);

	for (size_t i = 0, n_slices = members ? frame->slices.n : 0; i < n_slices; i++) {
		struct slice_key key = frame->slices.at[i].key;

		if (key.kind != SLICE_CPU)
			continue;

		const struct proc_cpu *now = &source->cpus[key.cpu], *before = &source->cpus_before[key.cpu];
		struct task_stats stats = { .lacking = members };

		if (now->online && before->online) {
			stats.lacking &= ~MEMBERS_OF_MODES;
			stats.of[MEMBER_USER_TIME] = since(now->user_ns, before->user_ns);
			stats.of[MEMBER_SYSTEM_TIME] = since(now->system_ns, before->system_ns);
		}
		frame_add_stats(frame, key, &stats);
	}
}

/* Returns whether any pages were reclaimed. */
static bool add_gauges(struct source *source, struct frame *frame)
{
	struct gauges before = source->gauges, now = source->gauges = gauges_read();

	frame->has_gauges = true;
	frame->gauges[GAUGE_LOAD] = now.load;
	frame->gauges[GAUGE_MEMORY_USED] = now.memory_used;
	frame->gauges[GAUGE_MEMORY_TOTAL] = now.memory_total;
	for (int each = 0; each < PRESSURES; each++)
		frame->gauges[GAUGE_CPU_PRESSURE + each] =
			MAX(now.stalled_ns[each], before.stalled_ns[each]) == GAUGE_UNKNOWN
				? COUNT_UNKNOWN
				: since(now.stalled_ns[each], before.stalled_ns[each]);
	return now.reclaimed != before.reclaimed || now.reclaimed == GAUGE_UNKNOWN;
}

static bool was_held_up(struct moment start)
{
	struct moment end = moment_now();

	return since(end.ns - start.ns, end.cpu_ns - start.cpu_ns) > HELD_UP_NS;
}

static struct frame *read_counters(struct source *source, bool *held_up)
{
	struct frame *frame = frame_new(source->context.setup.layout, source->kind);
	struct inherited_clock *inherited = source->context.setup.inherited;
	int64_t suspend_clock_before = source->suspend_clock;

	source->suspend_clock = suspend_clock();
	frame->follows_suspend = suspend_since(suspend_clock_before);

	struct moment start = moment_now();

	frame->interval_ns = MAX(start.ns - source->read_at, 1);
	frame->wall_ns = clock_read(CLOCK_REALTIME);
	frame->boot_ns = clock_read(CLOCK_BOOTTIME);
	frame->grain.tick_ns = clock_tick_ns();
	source->read_at = start.ns;
	add_cpus(source, frame);
	inherited_clock_read(inherited);
	source->driver->read(source->state, frame);
	inherited_clock_settle(inherited, frame);
	uncore_read(&source->uncore, frame);
	*held_up = was_held_up(start);
	source->reading_ns = clock_now() - start.ns;
	add_cpu_times(source, frame);

	/* A suspend in the middle of a reading spoils the intervals on both sides of it. */
	uint64_t suspended_ns = suspend_since(suspend_clock_before);

	if (suspended_ns)
		suspend_gap_mark(frame, &source->context.setup, suspended_ns);
	return frame;
}

/* For times that are read from files after the counters: the reading lasts until now. */
static uint64_t prolong_reading(struct source *source)
{
	uint64_t ns = since(clock_now(), source->read_at + source->reading_ns);

	source->reading_ns += ns;
	return ns;
}

static bool may_read_again(const struct source_setup *setup)
{
	return !cpuset_count(&setup->machine->isolated) || !scope_spares_isolated_cpus(setup->scope);
}

static struct frame *read_interval(struct source *source)
{
	bool held_up;
	uint64_t first_ns = source->reading_ns;
	struct frame *frame = read_counters(source, &held_up);

	for (int readings = 1; held_up && readings < READINGS_MAX && may_read_again(&source->context.setup);
	     readings++) {
		struct frame *rest = read_counters(source, &held_up);

		frame_sum_add(&frame, rest, SIZE_MAX);
		frame_unref(rest);
	}
	frame->skew_ns = first_ns + source->reading_ns;
	return frame;
}

int source_open(struct source **result, enum source_kind kind, const struct source_setup *setup, struct error *error)
{
	char *obstacle = kind == SOURCE_BPF ? source_bpf_obstacle(setup->machine) : NULL;

	*result = NULL;
	if (obstacle) {
		error_set(error, EIO, "%s", obstacle);
		free(obstacle);
		return -EIO;
	}

	struct source *source = mem_alloc(1, sizeof(*source));
	struct source_context *context = &source->context;

	perf_fd_budget();
	context->setup = *setup;
	context->task_names = task_names_new(setup->scope, setup->view, setup->detailed);
	if ((kind == SOURCE_BPF || kind == SOURCE_THREAD) &&
	    (setup->detailed || setup->view == VIEW_CGROUP || (kind == SOURCE_THREAD && setup->scope->cgroup)))
		context->cgroups = cgroup_table_new(setup->scope->cgroup ?: "/");
	source_set_view(source, setup->view);
	source->kind = kind;
	source->suspend_clock = suspend_clock();
	source->driver = drivers[kind];
	source->cpus = mem_alloc((size_t)setup->machine->cpu_limit, sizeof(struct proc_cpu));
	source->cpus_before = mem_alloc((size_t)setup->machine->cpu_limit, sizeof(struct proc_cpu));
	read_cpus(source, source->cpus);
	if (source->driver->open(&source->state, context, error) < 0) {
		source_close(source);
		return -EIO;
	}

	bool held_up = context->started.ns && was_held_up(context->started);

	source->read_at = context->started.ns ?: clock_now();
	source->reading_ns = clock_now() - source->read_at;
	inherited_clock_rebase(setup->inherited);
	uncore_open(&source->uncore, setup->plan);
	read_cpus(source, source->cpus);
	for (int readings = 1; held_up && readings < READINGS_MAX; readings++)
		frame_unref(read_counters(source, &held_up));
	if (context->cgroups)
		cgroup_table_start(context->cgroups);
	source->times = times_new(context, kind);
	prolong_reading(source);
	rotation_init(&source->rotation, &context->setup);
	if (setup->detailed)
		source->gauges = gauges_read();
	*result = source;
	return 0;
}

static void explain_cgroups(const struct source_setup *setup, struct frame *frame)
{
	int mount = setup->scope->cgroup ? cgroups_open() : -1;

	if (mount >= 0 && !cgroups_id(mount, setup->scope->cgroup))
		notices_add(&frame->notices, NOTICE_INFO,
		            "cgroup %s has been removed; it is counted again once it is made again",
		            setup->scope->cgroup);
	file_close(&mount);
	if ((frame->gaps & GAP_CGROUPS) && (setup->view == VIEW_CGROUP || setup->detailed))
		notices_add(&frame->notices, NOTICE_INFO,
		            "some time is in no known cgroup, so any cgroup's row may be short");
}

struct frame *source_read(struct source *source)
{
	struct source_context *context = &source->context;
	struct frame *frame = read_interval(source);
	struct error refusal;

	if (source->times) {
		times_fill(source->times, frame);
		frame->skew_ns += prolong_reading(source);
	}
	if (!is_lean(source))
		task_names_fill(context->task_names, frame, context->setup.detailed && add_gauges(source, frame));
	if (context->cgroups && !cgroup_table_fill(context->cgroups, frame, source->read_at))
		frame->skew_ns += prolong_reading(source);
	if (!context->cgroups && context->setup.view == VIEW_CGROUP)
		notices_add(&frame->notices, NOTICE_PROBLEM,
		            "there are no cgroups to show: no cgroup2 file system is mounted");
	explain_cgroups(&context->setup, frame);
	if (plan_counts_anything(context->setup.plan) && !source_counts_anything(source, &refusal))
		notices_add(&frame->notices, NOTICE_PROBLEM, "%s", refusal.text);
	rotation_review(&source->rotation, frame);
	sanity_checks_add(frame, context->setup.machine, context->setup.plan);
	return frame;
}

void source_add_descendants(struct source *source, struct scope *scope)
{
	if (source->driver->add_descendants)
		source->driver->add_descendants(source->state, scope);
}

void source_want_breakdown(struct source *source, bool wanted)
{
	if (!source)
		return;
	if (source->driver->want_breakdown)
		source->driver->want_breakdown(source->state, wanted);
	source->wants_breakdown = wanted;
	source_set_view(source, source->view);
}

void source_set_view(struct source *source, enum view view)
{
	/* A limit may be the cause of a wait. */
	bool wants_limits = source->context.setup.is_stored || source->wants_breakdown;
	enum cgroup_usage otherwise = wants_limits ? USAGE_OF_ACTIVE : USAGE_OF_NONE;

	source->view = view;
	if (source->context.cgroups)
		cgroup_table_want_usage(source->context.cgroups, view == VIEW_CGROUP ? USAGE_OF_ALL : otherwise);
}

uint64_t source_read_at(const struct source *source)
{
	return source->read_at;
}

uint64_t source_tend(struct source *source)
{
	if (!source)
		return UINT64_MAX;

	uint64_t rotates_at = rotation_tend(&source->rotation, source->driver->rotate, source->state);
	uint64_t tends_at = source->driver->tend ? source->driver->tend(source->state) : UINT64_MAX;

	return MIN(rotates_at, tends_at);
}

uint64_t source_cost(const struct source *source)
{
	return source && source->driver->cost ? source->driver->cost(source->state) : 0;
}

bool source_serves(const struct source *source, enum view view)
{
	const struct scope *scope = source->context.setup.scope;

	if (source->kind == SOURCE_BPF)
		return true;
	if (view_is_of_cpus(view))
		return source->kind == SOURCE_CPU || (source->context.by_cpu && !scope_is_whole_cpus(scope));
	if (source->context.by_cpu && !scope->has_cpus && source->kind == SOURCE_THREAD)
		return false;
	return source->kind == SOURCE_THREAD || (source->kind == SOURCE_LAUNCH && view == VIEW_PROCESS);
}

static const char *advice_for(int refusal)
{
	if (refusal == -EMFILE)
		return ". Count fewer events, or have root raise the hard limit on descriptors.";
	return refusal == -ENOSPC ? ". There are more breakpoints than the CPU has room for." : "";
}

bool source_counts_anything(const struct source *source, struct error *error)
{
	const struct machine *machine = source->context.setup.machine;
	int refusal = source->context.refusal;

	if (!refusal)
		return true;
	vec_each(entry, &source->uncore)
		if (!entry->failure)
			return true;
	if (source->kind == SOURCE_THREAD && refusal != -ENOSYS && perf_is_denial(refusal)) {
		error_set(error, 0,
		          "no permission to count these tasks: other users' and privileged processes take root, or "
		          "CAP_PERFMON and CAP_BPF (make setcap)");
	} else if (perf_is_denial(refusal)) {
		char *advice = perf_advise_denied(machine, -refusal, source->kind == SOURCE_CPU);

		error_set(error, 0, "%s", advice);
		free(advice);
	} else {
		error_set(error, 0, "the groups cannot be opened: %s%s", strerror(-refusal), advice_for(refusal));
	}
	return false;
}

void source_close(struct source *source)
{
	if (!source)
		return;
	source->driver->close(source->state);
	uncore_close(&source->uncore);
	times_free(source->times);
	task_names_free(source->context.task_names);
	cgroup_table_free(source->context.cgroups);
	free(source->cpus);
	free(source->cpus_before);
	free(source);
}
