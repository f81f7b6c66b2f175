/* The launch source: inherited groups on a command, which make one exact row of it and all its descendants. */
#include "source/driver.h"
#include "base/clock.h"
#include "machine/procfs.h"
#include "source/shared/thread_counters.h"
#include "source/shared/topdown_reset.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * perf's clock stops for a moment at each switch and before a task's end, so it is always somewhat behind. These costs
 * are those of a machine on which a child takes START_NS from its fork to its exec, and grow with that time.
 */
#define START_NS 100000
#define SWITCH_NS 20000
#define FAULT_NS 1500 /* to free the page again */
#define KIB_NS 25     /* to unmap it at an exit, if it was inherited */
#define SLACK_NS (5 * NS_PER_MS)
#define SLACK_SHARE 20 /* of the CPU time: for interrupts, which the two clocks treat differently */
/* While the command runs, its switches and faults are not known, so only the loss of most of its time is told. */
#define SEEN_SHARE_WHILE_RUNNING 4

struct launch {
	struct source_context *context;
	struct counters_plan plan;
	struct thread_counters counters;
	struct topdown_reset topdown_reset;
	uint64_t before_ns; /* CPU time from before the exec */
	double slowness;    /* of this machine, against START_NS */
	uint64_t shown_ns;  /* CPU time in all frames so far */
	bool detached;      /* some task has lost its events */
};

/* Of the process, and of the descendants that have been reaped. */
static uint64_t family_time(pid_t pid)
{
	struct proc_stat stat = { 0 };

	procfs_stat(pid, pid, &stat);
	return procfs_cpu_time(pid) + stat.reaped_user_ns + stat.reaped_system_ns;
}

/* The most CPU time that the command's switches and exits can have taken. Each exit is a switch too. */
static uint64_t time_past_perf(const struct launch *launch, const struct rusage *usage)
{
	uint64_t system_ns = timeval_ns(usage->ru_stime);
	uint64_t unmapping_ns = MIN((uint64_t)usage->ru_nvcsw * (uint64_t)usage->ru_maxrss * KIB_NS, system_ns * 2 / 3);
	uint64_t ns = (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw) * SWITCH_NS +
	              (uint64_t)usage->ru_minflt * FAULT_NS + unmapping_ns;

	/* A start may be slow by chance, but what a slow machine adds is system time. */
	return MIN((uint64_t)((double)ns * launch->slowness), ns + system_ns * 2 / 3);
}

/* The least that the groups must have seen of the CPU time used, which it makes exact if the command has ended. */
static uint64_t least_to_be_seen(const struct launch *launch, const struct rusage *usage, uint64_t *used_ns)
{
	if (!usage)
		return since(*used_ns / SEEN_SHARE_WHILE_RUNNING, SLACK_NS);
	*used_ns = since(timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime), launch->before_ns);
	return since(*used_ns, *used_ns / SLACK_SHARE + SLACK_NS + time_past_perf(launch, usage));
}

/* NULL while the command runs: only at its end is it known how often it and its descendants switched. */
static const struct rusage *read_final_usage(pid_t pid, struct rusage *usage)
{
	siginfo_t exit = { 0 };

	return syscall(SYS_waitid, P_PID, pid, &exit, WEXITED | WNOHANG | WNOWAIT, usage) == 0 && exit.si_pid ? usage
	                                                                                                      : NULL;
}

static int launch_open(void **state, struct source_context *context, struct error *error)
{
	struct launch *launch = *state = mem_alloc(1, sizeof(*launch));
	pid_t pid = context->setup.scope->command;

	(void)error;
	launch->context = context;
	launch->before_ns = context->setup.scope->before_exec ? procfs_cpu_time(pid) : family_time(pid);
	launch->slowness = context->setup.scope->before_exec ? MAX((double)launch->before_ns / START_NS, 1) : 1;
	counters_plan_init(&launch->plan, &context->setup);
	context->by_cpu = launch->plan.by_cpu;
	if (launch->plan.has_slots)
		context->refusal =
			thread_counters_open(&launch->counters, &launch->plan,
		                             (struct perf_target){ .pid = pid, .inherit = true, .on_exec = true });
	thread_counters_add_dummies(&launch->counters, &launch->plan);
	return 0;
}

static void launch_read(void *state, struct frame *frame)
{
	struct launch *launch = state;
	pid_t pid = launch->context->setup.scope->command;
	uint64_t used_ns = since(family_time(pid), launch->before_ns);
	bool watched = launch->counters.groups;

	struct task_id id = { .pid = pid, .tid = pid };
	struct slice_key key = task_slice(id);

	/* The scheduler's side is read first, so that it is never ahead only by being later. */
	const struct rusage *usage = read_final_usage(pid, &(struct rusage){ 0 });
	uint64_t least_ns = least_to_be_seen(launch, usage, &used_ns);

	if (watched)
		launch->shown_ns += thread_counters_read(&launch->counters, &launch->plan, frame, key);
	topdown_reset_judge(&launch->topdown_reset, frame, launch->shown_ns,
	                    usage ? (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw) : COUNT_UNKNOWN);
	topdown_reset_next_interval(&launch->topdown_reset);
	thread_counters_leave_offline_cpus(&launch->counters, &launch->plan);
	task_names_note(launch->context->task_names, id);
	launch->detached |= launch->shown_ns < least_ns;
	if ((watched && !launch->detached) || used_ns <= launch->shown_ns)
		return;
	if (launch->plan.has_slots)
		key.flags = perf_is_denial(launch->context->refusal) ? SLICE_DENIED : SLICE_MISSED;
	frame_add_unwatched(frame, key, used_ns - launch->shown_ns);
	launch->shown_ns = used_ns;
	if (watched)
		notices_add(
			&frame->notices, NOTICE_PROBLEM,
			"the command ran without being counted: the kernel ends counting when a setuid program starts");
}

static uint64_t launch_tend(void *state)
{
	struct launch *launch = state;

	if (topdown_reset_begin(&launch->topdown_reset, &launch->plan)) {
		topdown_reset_counters(&launch->counters, &launch->plan);
		topdown_reset_end(&launch->topdown_reset);
	}
	return launch->topdown_reset.due;
}

static void launch_rotate(void *state, const struct rotation_step *step)
{
	struct launch *launch = state;

	/* There is only one to look at. */
	launch->counters.idle_splits = 0;
	thread_counters_rotate(&launch->counters, &launch->plan, step);
}

static void launch_close(void *state)
{
	struct launch *launch = state;

	thread_counters_close(&launch->counters, &launch->plan);
	counters_plan_free(&launch->plan);
	free(launch);
}

const struct driver launch_driver = {
	.open = launch_open, .read = launch_read, .tend = launch_tend, .rotate = launch_rotate, .close = launch_close
};
