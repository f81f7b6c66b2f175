/* The launch source: inherited groups on a command, which make one exact row of it and all its descendants. */
#include "base/clock.h"
#include "machine/procfs.h"
#include "source/driver.h"
#include "source/watch.h"

/* perf's clock and the scheduler's differ a little; a command that is no longer counted makes them differ a lot. */
#define CLOCKS_MAY_DIFFER_NS (20 * NS_PER_MS)

struct launch {
	struct source_context *context;
	struct watch_plan plan;
	struct watch watch;
	uint64_t clock_ns; /* of the command's own process, when last read */
	uint64_t cgroup;
};

static void find_cgroup(struct launch *launch)
{
	pid_t pid = launch->context->setup.scope->command;
	char *path = launch->context->cgroups ? procfs_cgroup(pid, pid) : NULL;

	launch->cgroup = cgroup_table_id(launch->context->cgroups, path) ?: launch->cgroup;
	free(path);
}

static int launch_open(void **state, struct source_context *context, struct error *error)
{
	struct launch *launch = *state = mem_alloc(1, sizeof(*launch));
	pid_t pid = context->setup.scope->command;

	(void)error;
	launch->context = context;
	launch->clock_ns = procfs_cpu_time(pid);
	find_cgroup(launch);
	watch_plan_init(&launch->plan, &context->setup);
	context->by_cpu = launch->plan.by_cpu;
	context->refusal = watch_open(&launch->watch, &launch->plan,
	                              (struct counter_target){ .tid = pid, .inherit = true, .on_exec = true });
	watch_add_probes(&launch->watch, &launch->plan);
	return 0;
}

static void launch_read(void *state, struct frame *frame)
{
	struct launch *launch = state;
	pid_t pid = launch->context->setup.scope->command;
	uint64_t clock_ns = procfs_cpu_time(pid), own = since(clock_ns, launch->clock_ns);

	find_cgroup(launch);

	struct slice_key key = { launch->cgroup, pid, pid, -1, TYPE_ALL, SLICE_TASK, 0 };
	bool watched = launch->watch.counters;
	uint64_t ran = watched ? watch_read(&launch->watch, &launch->plan, frame, key) : 0;

	launch->clock_ns = clock_ns;
	census_note(launch->context->census, pid, pid, NULL, 0);
	if (watched ? own <= 2 * ran + CLOCKS_MAY_DIFFER_NS : !own)
		return;
	if (watched || launch->plan.has_slots)
		key.flags = perf_is_denial(launch->context->refusal) ? SLICE_DENIED : SLICE_MISSED;
	watch_add_unwatched(frame, key, own - ran);
	if (watched)
		notices_add(
			&frame->notices, NOTICE_PROBLEM,
			"the command ran without being counted: the kernel ends counting when a setuid program starts");
}

static void launch_close(void *state)
{
	struct launch *launch = state;

	watch_close(&launch->watch, &launch->plan);
	watch_plan_free(&launch->plan);
	free(launch);
}

const struct driver launch_driver = { .open = launch_open, .read = launch_read, .close = launch_close };
