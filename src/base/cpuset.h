/* Sets of CPUs, and the kernel's notation for them: 0-3,8. */
#pragma once

#include "base/mem.h"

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

/* The first CPU at or after `from`, or -1. */
int cpuset_next(const struct cpuset *set, int from);
int cpuset_count(const struct cpuset *set);
/* Adds the list's CPUs to the set. An empty list is valid. */
bool cpuset_parse(struct cpuset *set, const char *list);
char *cpuset_format(const struct cpuset *set);

/* The CPUs that the calling thread may run on. */
struct cpuset cpuset_affinity(void);
/* Sets those. False if it is allowed none of them. */
bool cpuset_run_on(const struct cpuset *set);
