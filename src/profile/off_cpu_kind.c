/* The off-CPU profile as a kind. off_cpu.c follows the threads. */
#include "profile/off_cpu.h"
#include "profile/profiler_state.h"

#include "event/perf.h"

#include <errno.h>

static void describe(struct profile_header *header)
{
	const struct member members[] = {
		{ "blocked_time", "blocked_time", "ns", 1, .user = true, .kernel = true },
		{ "waits", "waits", "", 1, .user = true, .kernel = true },
	};
	struct layout *layout = layout_new();
	struct error ignored;

	layout->host = mem_strdup(header->layout->host);
	layout->model = mem_strdup(header->layout->model);
	layout->scope = mem_strdup(header->layout->scope);
	/* A wait is on no core type. */
	layout->types[layout->n_types++] = mem_strdup("cpu");
	layout_add_group(layout, "{blocked_time,waits}", GROUP_SOFTWARE, members, (int)ARRAY_SIZE(members));
	const struct profile_kind *kind = header->kind;

	profile_header_free(header);
	*header = (struct profile_header){ layout, .kind = kind, .groups = mem_alloc(1, sizeof(*header->groups)) };
	*header->groups = (struct group_sampling){ .is_sampled = true, .members = { { .types = 1 }, { .types = 1 } } };
	metric_defs_parse(&header->metrics, "blocked_pct=blocked_time/(1e7*elapsed)", &ignored);
}

/* The kernel counts a switch as its own work, so in user mode there are none. */
static int check(const struct profiler *profiler, struct error *error)
{
	const struct sample_config *config = profiler->configs.all;

	if (profiler->scope.has_cpus)
		return error_set(error, EINVAL, "a thread that is blocked is on no CPU, so --off-cpu takes no CPUs");
	if (config->slots.n && !sample_config_attr(config)->exclude_kernel)
		return 0;

	struct advice advice = perf_advise_user_mode(profiler->machine);

	error_set(error, EACCES, "the off-CPU profile needs kernel mode: %s\n  %s", advice.cause, advice.remedy ?: "");
	advice_free(&advice);
	return -EACCES;
}

static struct sample_hooks open_hooks(struct profiler *profiler)
{
	return off_cpu_hooks(off_cpu_new(profiler->sampled, &profiler->times, &profiler->scope,
	                                 profiler->header.kind->follows_wakers));
}

static void describe_sampling(struct profiler *profiler)
{
	const struct off_cpu *off_cpu = profiler->hooks.context;

	profiler->header.groups->members[0].is_estimate = off_cpu && off_cpu_lacks_wakeups(off_cpu);
}

static void explain(const struct profiler *profiler, const struct profile *profile, notices *list)
{
	const struct off_cpu *off_cpu = profiler->hooks.context;

	(void)profile;
	if (profiler_is_estimate(profiler, 0, 0))
		notices_add(list, NOTICE_INFO,
		            "blocked time is an estimate, and includes the wait for a CPU that follows: %s",
		            off_cpu && off_cpu_has_seen_wakeups(off_cpu)
		                    ? "the kernel left out some wake-ups"
		                    : "wake-ups are not seen. That takes sched:sched_wakeup on whole CPUs, "
		                      "outside a PID namespace");
	if (profiler->stats.lost)
		notices_add(list, NOTICE_INFO,
		            "context switches were lost, and with them some waits. Narrow the scope, or use "
		            "--call-graph fp");
}

// clang-format off
#define OF_BLOCKED_TIME \
	.name = "off-CPU", .event = "context-switches/period=1/", .follows_switches = true, .leads_with_stacks = true, \
	.describe = describe, .check = check, .open = open_hooks, .start = off_cpu_start, \
	.after_drain = off_cpu_meet_newcomers, .flush = off_cpu_flush, .close = off_cpu_free, \
	.describe_sampling = describe_sampling, .explain = explain
// clang-format on

const struct profile_kind off_cpu_profile = {
	OF_BLOCKED_TIME,
	.stored_id = 1,
	.noun = "off-CPU profile",
	.title = "Off-CPU profile",
	.options = "--profile --off-cpu",
	.meaning = "time blocked, by the stack that waits",
};

const struct profile_kind off_wake_profile = {
	OF_BLOCKED_TIME,
	.stored_id = 2,
	.noun = "off-CPU profile with wakers",
	.title = "Off-CPU profile with wakers",
	.options = "--profile --wakers",
	.meaning = "time blocked, by the stack that waits and the one that wakes it",
	.follows_wakers = true,
};
