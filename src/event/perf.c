#include "event/perf.h"

#include "base/file.h"
#include "event/known_work.h"
#include "machine/kernel.h"
#include "machine/policy.h"
#include "machine/privilege.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Left for the terminal, /proc, output files and the like. */
#define SPARE_DESCRIPTORS 32

/* The highest perf_event_paranoid at which a user without capabilities may count each. */
enum {
	PARANOID_CPUS = 0,
	PARANOID_KERNEL = 1,
	PARANOID_SELF = 2,
};

static strings kept_texts;

uint64_t perf_keep_text(const char *text)
{
	vec_each(kept, &kept_texts)
		if (strcmp(*kept, text) == 0)
			return (uintptr_t)*kept;
	strings_add(&kept_texts, text);
	return (uintptr_t)kept_texts.at[kept_texts.n - 1];
}

const char *perf_attr_text(const struct perf_event_attr *attr)
{
	vec_each(kept, &kept_texts)
		if (attr->config1 == (uintptr_t)*kept)
			return *kept;
	return NULL;
}

bool perf_is_uprobe(const struct perf_event_attr *attr)
{
	return attr->type >= PERF_TYPE_MAX && perf_attr_text(attr);
}

static int open_event(const struct perf_event_attr *attr, int target, int cpu, int leader, unsigned long flags)
{
	struct perf_event_attr sized = *attr; /* the kernel writes to it on E2BIG */
	const char *filter = attr->type == PERF_TYPE_TRACEPOINT ? perf_attr_text(attr) : NULL;

	if (attr->inherit && perf_is_uprobe(attr))
		return -EOPNOTSUPP;
	sized.size = sizeof(sized);
	privilege_raise();

	int fd = (int)syscall(SYS_perf_event_open, &sized, target, cpu, leader, flags | PERF_FLAG_FD_CLOEXEC);
	int status = fd < 0 || (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) < 0) ? -errno : fd;

	privilege_lower();
	if (status < 0)
		file_close(&fd);
	return status;
}

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader)
{
	return open_event(attr, pid, cpu, leader, 0);
}

bool perf_blocks_births(const struct perf_event_attr *attr, int cpu)
{
	int fd = perf_open(attr, 0, cpu, -1);
	bool is_refused = fd == -ENOENT;

	file_close(&fd);
	return is_refused;
}

static int add_member(perf_group *group, const struct perf_event_attr *attr, struct perf_target target, bool disabled)
{
	struct perf_event_attr own = *attr;

	own.disabled = disabled;
	own.enable_on_exec = !group->n && target.on_exec;
	own.inherit = target.inherit;
	own.inherit_thread = target.inherit_thread;

	int fd = open_event(&own, target.pid, target.cpu, group->n ? group->at[0] : -1,
	                    target.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);

	if (fd >= 0)
		*vec_push(group) = fd;
	return MIN(fd, 0);
}

int perf_group_add(perf_group *group, const struct perf_event_attr *attr, struct perf_target target)
{
	/* Members that are added to a running leader read 0, though the group seems to run. */
	return add_member(group, attr, target, !group->n);
}

int perf_group_add_disabled(perf_group *group, const struct perf_event_attr *attr, struct perf_target target)
{
	return add_member(group, attr, target, true);
}

void perf_group_enable(const perf_group *group, bool enable)
{
	if (group->n)
		ioctl(group->at[0], enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_group_close(perf_group *group)
{
	/* The leader last, or its members would go on counting as groups of their own. */
	while (group->n)
		file_close(&group->at[--group->n]);
	vec_free(group);
}

static int try_on(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	perf_group group = { 0 };
	int status = perf_group_add(&group, attr, (struct perf_target){ .pid = pid, .cpu = cpu });

	perf_group_close(&group);
	return status;
}

int perf_try(const struct perf_event_attr *attr)
{
	return try_on(attr, 0, -1);
}

struct perf_event_attr perf_software_attr(uint64_t config)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE, .config = config, .exclude_kernel = 1, .exclude_hv = 1
	};
}

/* Apple's PMUs insist on exclude_guest. */
static int try_event(uint32_t type, uint64_t config, pid_t pid, int cpu)
{
	return try_on(
		&(struct perf_event_attr){
			.type = type, .config = config, .exclude_kernel = 1, .exclude_hv = 1, .exclude_guest = 1 },
		pid, cpu);
}

int perf_try_cpus(const struct machine *machine)
{
	int status = -ENODEV;

	cpuset_each(cpu, &machine->online)
		if (perf_cpu_is_away(status))
			status = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, -1, cpu);
	return status;
}

int perf_try_self(void)
{
	return try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, 0, -1);
}

/* 0 if the generic event opens and counts, else negative errno. */
static int try_counting(const struct machine *machine, uint64_t config)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_HARDWARE, .config = config };
	int status = try_event(attr.type, config, 0, -1);

	if (status == 0 && policy_is_virtual(machine) && known_work_count(machine, 0, &attr) == WORK_NOT_COUNTED)
		return -ENODEV;
	return status;
}

bool perf_has_pmu(const struct machine *machine)
{
	int status = try_counting(machine, PERF_COUNT_HW_CPU_CYCLES);

	if (status == -ENOENT || status == -ENXIO || status == -ENODEV || status == -EOPNOTSUPP)
		return try_counting(machine, PERF_COUNT_HW_INSTRUCTIONS) == 0;
	return status == 0 || machine->has_pmu;
}

bool perf_cpu_is_away(int code)
{
	return abs(code) == ENODEV || abs(code) == ENXIO;
}

bool perf_is_denial(int code)
{
	return abs(code) == EACCES || abs(code) == EPERM || abs(code) == ENOSYS;
}

struct advice advice_new(const char *cause, const char *remedy)
{
	return (struct advice){ mem_strdup(cause), mem_strdup(remedy) };
}

static struct advice advise_paranoid(const struct policy *policy, int needed)
{
	const char *effect = needed == PARANOID_CPUS ? "allows one's own processes only" : "allows user mode only";
	bool has_perfmon = privilege_has(CAP_PERFMON) && !policy->user_namespace;
	struct advice advice;

	if (policy->paranoid > PARANOID_SELF)
		effect = has_perfmon ? "CAP_PERFMON does not get past" : "forbids all counting";
	if (has_perfmon)
		needed = PARANOID_SELF;
	advice.cause = mem_printf("perf_event_paranoid is %ld, which %s", policy->paranoid, effect);
	advice.remedy =
		mem_printf(policy->user_namespace ? "On the host, outside this user namespace: sudo sysctl "
	                                            "kernel.perf_event_paranoid=%d"
	                                          : "Run as root, or: sudo sysctl kernel.perf_event_paranoid=%d",
	                   needed);
	return advice;
}

/* The paranoid level answers EACCES (EPERM in some distributions' patches); a seccomp profile EPERM or ENOSYS. */
static struct advice advise_denied(const struct machine *machine, int code, int needed)
{
	struct policy policy = policy_read(machine);
	bool exempt = !policy.user_namespace && (privilege_has(CAP_SYS_ADMIN) ||
	                                         (privilege_has(CAP_PERFMON) && policy.paranoid <= PARANOID_SELF));
	bool paranoid_explains = policy.has_paranoid && policy.paranoid > needed && !exempt;

	if (policy.seccomp && (code != EACCES || !paranoid_explains))
		return advice_new(
			"a seccomp filter refuses perf_event_open",
			"Allow that call in the container's or service's profile (Docker: --cap-add PERFMON)");
	if (code == ENOSYS || !policy.has_paranoid)
		return advice_new("this kernel offers no perf events",
		                  "Use a kernel built with CONFIG_PERF_EVENTS (on Windows: WSL 2, not WSL 1)");
	if (paranoid_explains)
		return advise_paranoid(&policy, needed);
	return advice_new("the kernel denies perf_event_open, and perf_event_paranoid is not why",
	                  "Look for a denial by SELinux, AppArmor or lockdown in the kernel's log");
}

struct advice perf_explain_denial(const struct machine *machine, int code, bool whole_cpus)
{
	return advise_denied(machine, abs(code), whole_cpus ? PARANOID_CPUS : PARANOID_SELF);
}

char *perf_advise_denied(const struct machine *machine, int code, bool whole_cpus)
{
	struct advice advice = perf_explain_denial(machine, code, whole_cpus);
	char *line = mem_printf("%s. %s", advice.cause, advice.remedy);

	advice_free(&advice);
	return line;
}

struct advice perf_advise_user_mode(const struct machine *machine)
{
	return advise_denied(machine, EACCES, PARANOID_KERNEL);
}

struct advice perf_advise_no_pmu(const struct machine *machine)
{
	if (policy_is_virtual(machine) && machine->has_pmu)
		return advice_new("the hypervisor offers a PMU that does not count",
		                  "Give the guest the host's counters; software events work without");
	if (policy_is_virtual(machine))
		return advice_new("no hardware PMU in this virtual machine",
		                  "Turn on the hypervisor's virtual PMU; software events work without");
	return advice_new("no hardware PMU",
	                  "The kernel has no driver for one, or this is a VM; software events work without");
}

char *perf_advise_starved(const struct machine *machine)
{
	if (policy_has_watchdog(machine))
		return mem_strdup("the NMI watchdog holds a counter. Use a smaller group, or: sudo sysctl "
		                  "kernel.nmi_watchdog=0");
	return mem_strdup(
		"something else holds counters, such as a pinned event, another profiler, a hypervisor or an NMI "
		"watchdog. Use a smaller group");
}

void advice_free(struct advice *advice)
{
	free(advice->cause);
	free(advice->remedy);
	*advice = (struct advice){ 0 };
}

long perf_fd_budget(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	getrlimit(RLIMIT_NOFILE, &limit);

	/* Descriptors are given out lowest first. */
	int in_use = dup(STDERR_FILENO);

	if (in_use >= 0)
		close(in_use);
	return (long)MIN(limit.rlim_cur, INT_MAX) - MAX(in_use, 0) - SPARE_DESCRIPTORS;
}

int perf_fail_bpf(struct error *error, int code)
{
	struct rlimit locked;

	/* Until 5.11 charged them to the cgroup, maps were locked memory, and too much of that is EPERM. */
	if (abs(code) == EPERM && !kernel_is_at_least("5.11") && getrlimit(RLIMIT_MEMLOCK, &locked) == 0 &&
	    locked.rlim_cur != RLIM_INFINITY)
		return error_set(error, EIO,
		                 "the kernel refused the BPF program: before Linux 5.11 its tables must fit in "
		                 "RLIMIT_MEMLOCK, which is %llu KiB; raise 'ulimit -Hl', or lower --bpf-entries",
		                 (unsigned long long)locked.rlim_cur / 1024);
	return error_set(error, EIO, "the kernel refused the BPF program (%s)", strerror(abs(code)));
}
