/* Sets of CPUs, and the kernel's notation for them: 0-3,8. */
#pragma once

#include "base/mem.h"

#include <sys/types.h>

#define CPUS_MAX 8192

struct cpuset {
	uint64_t words[CPUS_MAX / 64];
};

#define cpuset_each(cpu, set) for (int cpu = cpuset_next(set, 0); cpu >= 0; cpu = cpuset_next(set, cpu + 1))

static inline bool cpuset_has(const struct cpuset *set, int cpu)
{
	return cpu >= 0 && cpu < CPUS_MAX && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

static inline void cpuset_add(struct cpuset *set, int cpu)
{
	set->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

static inline void cpuset_remove(struct cpuset *set, int cpu)
{
	set->words[cpu / 64] &= ~(UINT64_C(1) << (cpu % 64));
}

/* The first CPU at or after `from`, or -1. */
int cpuset_next(const struct cpuset *set, int from);
void cpuset_add_all(struct cpuset *set, const struct cpuset *more);
bool cpuset_has_all(const struct cpuset *set, const struct cpuset *part);
int cpuset_count(const struct cpuset *set);
/* Adds the list's CPUs to the set. An empty list is valid. */
bool cpuset_parse(struct cpuset *set, const char *list);
char *cpuset_format(const struct cpuset *set);

/* The CPUs that a thread may run on; with 0, the calling one. None if it is gone. */
struct cpuset cpuset_affinity(pid_t tid);
/* Sets the calling thread's. False if it is allowed none of them. */
bool cpuset_run_on(const struct cpuset *set);
