/* The perf_event_open system call, and what its refusals mean. */
#pragma once

#include "machine/machine.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* With privilege raised and close-on-exec. A descriptor, or negative errno. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader);
/* The same for what runs in a cgroup, given as a descriptor of its folder. */
int perf_open_cgroup(const struct perf_event_attr *attr, int cgroup_fd, int cpu, int leader);

/* 0 if whole CPUs may be counted, else negative errno. */
int perf_try_cpus(const struct machine *machine);

/* 0 if the calling thread may be counted in user mode, the least that any use needs; else negative errno. */
int perf_try_self(void);
/* Whether any core PMU takes events. Where the system call is denied, what sysfs says. */
bool perf_has_pmu(const struct machine *machine);
/* Whether an errno, of either sign, means "not allowed" rather than "no such event". */
bool perf_is_denial(int code);
/* What a whole CPU answers to perf and to BPF while it goes offline or comes online, though sysfs may list it. */
bool perf_cpu_is_away(int code);

/* One line of cause and remedy for EACCES, EPERM or ENOSYS, when counting one's own tasks or else whole CPUs. */
char *perf_advise_denied(const struct machine *machine, int code, bool whole_cpus);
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
