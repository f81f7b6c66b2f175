/* What all sources have in common: the interval, the CPUs, names, uncore groups and notices. */
#include "base/clock.h"
#include "event/perf.h"
#include "machine/procfs.h"
#include "source/driver.h"
#include "source/sanity_checks.h"
#include "source/times.h"
#include "source/uncore.h"

#include <errno.h>

struct source {
	struct source_context context;
	enum source_kind kind;
	const struct driver *driver;
	void *state;
	uncore_counters uncore;
	struct times *times;
	struct proc_cpu *cpus, *cpus_before;
	bool working[CPUS_MAX];
	uint64_t read_at;
};

static const struct driver *const drivers[] = {
	[SOURCE_CPU] = &cpu_driver,
#if HAVE_BPF
	[SOURCE_BPF] = &bpf_driver,
#endif
	[SOURCE_THREAD] = &thread_driver,
	[SOURCE_LAUNCH] = &launch_driver,
};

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
	if ((kind == SOURCE_BPF || kind == SOURCE_THREAD) && (setup->detailed || setup->view == VIEW_CGROUP))
		context->cgroups = cgroup_table_new(setup->scope->cgroup ?: "/");
	source->kind = kind;
	source->driver = drivers[kind];
	source->cpus = mem_alloc((size_t)setup->machine->cpu_limit, sizeof(struct proc_cpu));
	source->cpus_before = mem_alloc((size_t)setup->machine->cpu_limit, sizeof(struct proc_cpu));
	source->times = times_new(&context->setup, kind);
	if (source->driver->open(&source->state, context, error) < 0) {
		source_close(source);
		return -EIO;
	}
	source->read_at = context->started_at ?: clock_now();
	uncore_open(&source->uncore, setup->plan);
	procfs_cpus(source->cpus, setup->machine->cpu_limit);
	*result = source;
	return 0;
}

static void add_cpus(struct source *source, struct frame *frame)
{
	const struct machine *machine = source->context.setup.machine;
	struct proc_cpu *before = source->cpus, *now = source->cpus_before;

	source->cpus = now;
	source->cpus_before = before;
	procfs_cpus(now, machine->cpu_limit);
	cpuset_each(cpu, &machine->online) {
		/* /proc/stat moves in ticks. An interval that holds none goes as the one before it did. */
		uint64_t idle_ns = since(now[cpu].idle_ns, before[cpu].idle_ns);
		bool worked = now[cpu].user_ns + now[cpu].system_ns > before[cpu].user_ns + before[cpu].system_ns;

		if (worked || idle_ns)
			source->working[cpu] = worked;
		*vec_push(&frame->cpus) =
			(struct frame_cpu){ machine->cpus[cpu], before[cpu].online && source->working[cpu]
			                                                ? since(frame->interval_ns, idle_ns)
			                                                : 0 };
	}
}

static void add_times(const struct source *source, struct frame *frame)
{
	size_t n_slices = frame->slices.n;

	for (size_t i = 0; i < n_slices; i++) {
		struct slice_key key = frame->slices.at[i].key;

		if (key.kind != SLICE_CPU)
			continue;

		const struct proc_cpu *now = &source->cpus[key.cpu], *before = &source->cpus_before[key.cpu];
		bool known = now->online && before->online;

		times_add(frame, key,
		          (struct task_times){ known ? since(now->user_ns, before->user_ns) : COUNT_UNKNOWN,
		                               known ? since(now->system_ns, before->system_ns) : COUNT_UNKNOWN,
		                               COUNT_UNKNOWN });
	}
	times_fill(source->times, frame);
}

struct frame *source_read(struct source *source)
{
	struct source_context *context = &source->context;
	struct frame *frame = frame_new(context->setup.layout, source->kind);
	uint64_t now = clock_now();
	struct error refusal;

	frame->interval_ns = MAX(now - source->read_at, 1);
	frame->wall_ns = clock_read(CLOCK_REALTIME);
	source->read_at = now;
	add_cpus(source, frame);
	source->driver->read(source->state, frame);
	uncore_read(&source->uncore, frame);
	if (source->times)
		add_times(source, frame);
	task_names_fill(context->task_names, frame);
	if (context->cgroups)
		cgroup_table_fill(context->cgroups, frame);
	else if (context->setup.view == VIEW_CGROUP)
		notices_add(&frame->notices, NOTICE_PROBLEM,
		            "there are no cgroups to show: no cgroup2 file system is mounted");
	if (plan_counts_anything(context->setup.plan) && !source_counts_anything(source, &refusal))
		notices_add(&frame->notices, NOTICE_PROBLEM, "%s", refusal.text);
	sanity_checks_add(frame, context->setup.machine);
	return frame;
}

uint64_t source_read_at(const struct source *source)
{
	return source->read_at;
}

uint64_t source_tend(struct source *source)
{
	return source && source->driver->tend ? source->driver->tend(source->state) : UINT64_MAX;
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
		error_set(error, 0, "the groups cannot be opened: %s%s", strerror(-refusal),
		          refusal == -EMFILE   ? ". Raise the limit with ulimit -Hn."
		          : refusal == -ENOSPC ? ". There are more breakpoints than the CPU has room for."
		                               : "");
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
