/* The launch source: inherited groups on a command, which make one exact row of it and all its descendants. */
#include "base/clock.h"
#include "machine/procfs.h"
#include "source/driver.h"
#include "source/watch.h"

/* A process's exit is not counted, so perf's clock is always somewhat behind; with a task detached it is far behind. */
#define CLOCKS_MAY_DIFFER_NS (20 * NS_PER_MS)

struct launch {
	struct source_context *context;
	struct watch_plan plan;
	struct watch watch;
	uint64_t before_ns; /* CPU time from before the exec */
	uint64_t shown_ns;  /* CPU time in all frames so far */
	bool detached;      /* some task has lost its events */
	uint64_t cgroup;
};

/* Of the process, and of the descendants that have been reaped. */
static uint64_t family_time(pid_t pid)
{
	struct proc_stat stat = { 0 };

	procfs_stat(pid, pid, &stat);
	return procfs_cpu_time(pid) + stat.reaped_user_ns + stat.reaped_system_ns;
}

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
	launch->before_ns = family_time(pid);
	find_cgroup(launch);
	watch_plan_init(&launch->plan, &context->setup);
	context->by_cpu = launch->plan.by_cpu;
	if (launch->plan.has_slots)
		context->refusal = watch_open(&launch->watch, &launch->plan,
		                              (struct counter_target){ .tid = pid, .inherit = true, .on_exec = true });
	watch_add_probes(&launch->watch, &launch->plan);
	return 0;
}

static void launch_read(void *state, struct frame *frame)
{
	struct launch *launch = state;
	pid_t pid = launch->context->setup.scope->command;
	uint64_t used_ns = since(family_time(pid), launch->before_ns);
	bool watched = launch->watch.counters;

	find_cgroup(launch);

	struct slice_key key = { launch->cgroup, pid, pid, -1, TYPE_ALL, SLICE_TASK, 0 };

	if (watched)
		launch->shown_ns += watch_read(&launch->watch, &launch->plan, frame, key);
	census_note(launch->context->census, pid, pid, NULL, 0);
	launch->detached |= watched && used_ns > 2 * launch->shown_ns + CLOCKS_MAY_DIFFER_NS;
	if ((watched && !launch->detached) || used_ns <= launch->shown_ns)
		return;
	if (launch->plan.has_slots)
		key.flags = perf_is_denial(launch->context->refusal) ? SLICE_DENIED : SLICE_MISSED;
	watch_add_unwatched(frame, key, used_ns - launch->shown_ns);
	launch->shown_ns = used_ns;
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
