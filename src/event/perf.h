/* The perf_event_open system call, and what its refusals mean. */
#pragma once

#include "machine/machine.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* With privilege raised and close-on-exec. A descriptor, or negative errno. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader);

/*
 * A uprobe's path and a tracepoint's filter go wherever its attributes are copied to, as config1. This gives that value
 * for a text, which is kept for good.
 */
uint64_t perf_keep_text(const char *text);
/* That text, or NULL. */
const char *perf_attr_text(const struct perf_event_attr *attr);
/* Such an event cannot be inherited: the kernel would look for the path in the parent's memory, and fail its fork. */
bool perf_is_uprobe(const struct perf_event_attr *attr);

/* Where a group counts. */
struct perf_target {
	pid_t pid; /* a thread; 0: the calling one; -1: all that runs on the CPU; or a descriptor of a cgroup's folder
	            */
	int cpu;   /* -1: any */
	bool is_cgroup;
	bool inherit, inherit_thread, on_exec;
};

/* The descriptors of an open group, the leader's first. Zeroed is closed. */
typedef VEC(int) perf_group;

/* Opens one more member; the first leads. 0, or negative errno with the group as it was. */
int perf_group_add(perf_group *group, const struct perf_event_attr *attr, struct perf_target target);
/* The same for a member that stays disabled: it takes no counter, but puts the group on its PMU. */
int perf_group_add_disabled(perf_group *group, const struct perf_event_attr *attr, struct perf_target target);
/* Once it is whole. A group that is closed is left alone. */
void perf_group_enable(const perf_group *group, bool enable);
void perf_group_close(perf_group *group);
/* Whether the event would open on the calling thread: 0, or negative errno. */
int perf_try(const struct perf_event_attr *attr);
/* A software event that any user may open. Its modes do not change what a clock or a dummy reads. */
struct perf_event_attr perf_software_attr(uint64_t config);

/* Raises the soft limit on descriptors to the hard one, and returns how many more may be used for events. */
long perf_fd_budget(void);

/* 0 if whole CPUs may be counted, else negative errno. */
int perf_try_cpus(const struct machine *machine);

/* 0 if the calling thread may be counted in user mode, the least that any use needs; else negative errno. */
int perf_try_self(void);
/* Whether any core PMU takes events, and under a hypervisor counts them. Where the system call is denied, what sysfs
 * says. */
bool perf_has_pmu(const struct machine *machine);
/* Whether an errno, of either sign, means "not allowed" rather than "no such event". */
bool perf_is_denial(int code);
/* What a whole CPU answers to perf and to BPF while it goes offline or comes online, though sysfs may list it. */
bool perf_cpu_is_away(int code);
/*
 * Intel's driver for hybrid CPUs refuses events for a CPU while it is offline, and so the copies that a new task would
 * inherit: a task that has such an event can then neither fork nor start a thread. This tries one of our own.
 */
bool perf_blocks_births(const struct perf_event_attr *attr, int cpu);

/* One line of cause and remedy for EACCES, EPERM or ENOSYS, when counting one's own tasks or else whole CPUs. */
char *perf_advise_denied(const struct machine *machine, int code, bool whole_cpus);
/* Fills in the error for a BPF program that did not load, from an errno of either sign. Returns -EIO. */
int perf_fail_bpf(struct error *error, int code);
/* The likely cause of a group that opens and never runs, with its remedy. */
char *perf_advise_starved(const struct machine *machine);

/* Both are owned; the remedy may be NULL. */
struct advice {
	char *cause, *remedy;
};

struct advice advice_new(const char *cause, const char *remedy);
/* perf_advise_denied in two parts. */
struct advice perf_explain_denial(const struct machine *machine, int code, bool whole_cpus);
struct advice perf_advise_no_pmu(const struct machine *machine);
struct advice perf_advise_user_mode(const struct machine *machine);
void advice_free(struct advice *advice);
