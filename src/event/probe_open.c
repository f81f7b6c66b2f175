#include "event/probe_open.h"

#include "base/file.h"
#include "event/encode.h"
#include "event/generic.h"
#include "event/meaning.h"
#include "event/perf.h"

#include <errno.h>

struct bench {
	const struct machine *machine;
	const char *pmu;
	pid_t pid;
	int cpu;
};

static int open_counting(const struct bench *bench, const struct perf_event_attr *asked, int leader)
{
	struct perf_event_attr attr = *asked;

	attr.sample_period = attr.freq = attr.precise_ip = 0;
	/* Arm's check of a group's size passes over a disabled leader, unless it waits for an exec. */
	attr.disabled = leader < 0;
	attr.enable_on_exec = leader < 0 && bench->pid == 0;
	/* The last close of a tracepoint blocks for some 50 ms, and any software event meets the same checks. */
	if (attr.type == PERF_TYPE_TRACEPOINT) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_DUMMY;
	}
	return perf_open(&attr, bench->pid, bench->cpu, leader);
}

/* Apple's PMUs insist on exclude_guest; msr and most uncore PMUs refuse every exclude bit. */
static int open_trying_excludes(const struct bench *bench, struct perf_event_attr *attr, int leader)
{
	struct perf_event_attr other = *attr;
	int fd = open_counting(bench, attr, leader);

	if ((fd != -EINVAL && fd != -EOPNOTSUPP) || attr->exclude_host)
		return fd;
	other.exclude_guest = !attr->exclude_guest;

	int second = open_counting(bench, &other, leader);

	if (second < 0)
		return fd;
	*attr = other;
	return second;
}

/* Before Linux 6.6, Arm's PMUs do not take a generic event that names one of them. */
static int open_trying_alias(const struct bench *bench, struct perf_event_attr *attr, int leader)
{
	const char *name = generic_arm_alias(attr->type, attr->config & PERF_HW_EVENT_MASK);
	struct encoding alias = { .attr = *attr };
	int fd = open_trying_excludes(bench, attr, leader);

	if (fd != -ENOENT || !name || !(attr->config >> PERF_PMU_TYPE_SHIFT))
		return fd;
	alias.attr.type = (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT);
	alias.attr.config = 0;
	if (!encode_alias(bench->machine, bench->pmu, name, &alias))
		return fd;
	fd = open_trying_excludes(bench, &alias.attr, leader);
	if (fd >= 0)
		*attr = alias.attr;
	return fd;
}

/* With exclude_kernel these open, and read 0 for ever. */
static bool happens_in_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
	        attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* Of the kernel's own tracepoints, only those of system calls fire with the user's registers. */
bool trial_counts_in_user_mode(const struct perf_event_attr *attr, const char *canonical)
{
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return strncmp(canonical, "syscalls:", strlen("syscalls:")) == 0;
	return !happens_in_kernel(attr);
}

static enum fault classify(int code)
{
	if (perf_is_denial(code))
		return FAULT_DENIED;
	if (code == ENOENT || code == ENXIO || code == ENODEV || code == EOPNOTSUPP)
		return FAULT_ABSENT;
	return code == ENOSPC ? FAULT_NO_BREAKPOINT : FAULT_REFUSED;
}

static bool is_of_other_pmu(const struct machine *machine, const struct perf_event_attr *attr)
{
	for (int type = 0; type < machine->n_types; type++)
		if (machine->types[type].pmu_type == attr->type)
			return false;
	return attr->type >= PERF_TYPE_MAX;
}

static int open_in_allowed_mode(const struct bench *bench, struct perf_event_attr *attr, const char *canonical,
                                int leader, struct verdict *verdict)
{
	int fd = open_trying_alias(bench, attr, leader);

	*verdict = (struct verdict){ fd < 0 ? classify(-fd) : FAULT_NONE, -MIN(fd, 0), false };
	if (verdict->fault != FAULT_DENIED || bench->pid != 0)
		return fd;
	if (counts_any_thread(bench->machine, bench->pmu, attr)) {
		verdict->fault = FAULT_NEEDS_CPUS;
		return fd;
	}
	if (attr->exclude_kernel)
		return fd;
	if (attr->exclude_user || !trial_counts_in_user_mode(attr, canonical)) {
		verdict->fault = FAULT_NEEDS_KERNEL;
		return fd;
	}
	attr->exclude_kernel = attr->exclude_hv = true;
	fd = open_trying_alias(bench, attr, leader);
	*verdict = (struct verdict){ fd < 0 ? classify(-fd) : FAULT_NONE, -MIN(fd, 0), fd >= 0 };
	/* msr, for one, cannot tell the modes apart. */
	if (fd == -EINVAL && is_of_other_pmu(bench->machine, attr))
		verdict->fault = FAULT_NEEDS_KERNEL;
	return fd;
}

static int open_member(const struct bench *bench, struct perf_event_attr *attr, const char *canonical, int leader,
                       struct verdict *verdict)
{
	struct perf_event_attr alone = *attr;

	if (attr->exclude_kernel && happens_in_kernel(attr)) {
		verdict->fault = FAULT_NEVER_IN_USER;
		return -1;
	}
	if (leader >= 0 && (attr->pinned || attr->exclusive)) {
		verdict->fault = FAULT_NOT_LEADER;
		return -1;
	}

	int fd = open_in_allowed_mode(bench, attr, canonical, leader, verdict);

	if (leader < 0 || verdict->code != EINVAL)
		return fd;

	int solo = open_in_allowed_mode(bench, &alone, canonical, -1, verdict);

	if (solo >= 0)
		verdict->fault = FAULT_MISFIT;
	file_close(&solo);
	return fd;
}

/* The kernel checks a group against an empty PMU. With the watchdog's event as a member, the check is for the real one.
 */
static int open_watchdog(const struct bench *bench, int type, int leader)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES, .exclude_kernel = 1, .exclude_hv = 1
	};

	if (bench->machine->n_types > 1)
		attr.config |= (uint64_t)bench->machine->types[type].pmu_type << PERF_PMU_TYPE_SHIFT;
	return open_trying_alias(bench, &attr, leader);
}

struct trial trial_run(const struct plan_group *group, struct plan_instance *instance, const struct machine *machine,
                       bool beside_watchdog, held_breakpoints *held)
{
	bool uncore = group->kind == GROUP_UNCORE;
	struct bench bench = { machine, instance->pmu, uncore ? -1 : 0, uncore ? cpuset_next(&instance->cpus, 0) : -1 };
	struct trial trial = { mem_alloc(group->members.n, sizeof(*trial.verdicts)), -1 };
	held_breakpoints opened = { 0 };
	int watchdog = -1;

	vec_each(asked, &instance->asked) {
		struct plan_slot slot = *asked;
		struct verdict helper, *verdict = slot.member < 0 ? &helper : &trial.verdicts[slot.member];
		const char *canonical = slot.member < 0 ? "" : group->members.at[slot.member].canonical;

		/* The next in line leads in place of a leader that cannot be counted. */
		slot.attr.pinned |= !opened.n && instance->asked.at[0].attr.pinned;
		slot.attr.exclusive |= !opened.n && instance->asked.at[0].attr.exclusive;

		int fd = open_member(&bench, &slot.attr, canonical, opened.n ? opened.at[0] : -1, verdict);

		if (verdict->fault == FAULT_MISFIT && trial.misfit < 0)
			trial.misfit = slot.member;
		if (fd < 0)
			continue;
		if (beside_watchdog && !opened.n)
			watchdog = open_watchdog(&bench, instance->type, fd);
		*vec_push(&opened) = fd;
		slot.event = mem_strdup(asked->event);
		*vec_push(&instance->slots) = slot;
	}
	file_close(&watchdog);
	for (size_t i = opened.n; i-- > 0;) {
		if (instance->slots.at[i].attr.type == PERF_TYPE_BREAKPOINT && trial.misfit < 0)
			*vec_push(held) = opened.at[i];
		else
			file_close(&opened.at[i]);
	}
	vec_free(&opened);
	return trial;
}
