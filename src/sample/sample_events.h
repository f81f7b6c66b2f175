/* Every group, open on one CPU: for one thread and its heirs, for a cgroup, or for whatever runs there. */
#pragma once

#include "event/perf.h"
#include "sample/sample_config.h"
#include "scope/tasks.h"

struct recipes {
	int n_groups, n_types;
	struct recipe *all; /* by group, then by type */
};

static inline struct recipe *recipes_get(const struct recipes *recipes, int group, int type)
{
	return &recipes->all[group * recipes->n_types + type];
}

/* Adds up across taps. */
struct tap_times {
	uint64_t resident[TYPES_MAX];           /* the target ran on this core type */
	uint64_t missed[GROUPS_MAX][TYPES_MAX]; /* and the group was off the PMU */
	uint64_t lost;                          /* records, by the events' own counts */
};

struct channel {
	const struct recipe *recipe;
	perf_group fds; /* both by slot */
	uint64_t *ids;
	uint64_t missed, lost;
};

struct tap {
	int cpu, type;
	pid_t tid;          /* -1 for a whole CPU or a cgroup */
	uint32_t serial;    /* the same for one thread's taps, and higher for later ones */
	perf_group tracker; /* a dummy event, which reports mappings and forks and measures residency */
	uint64_t resident;
	bool ended;
	VEC(struct channel) channels;
};

struct tap_request {
	const struct recipes *recipes;
	int ring;   /* the event that owns the CPU's ring */
	int cgroup; /* its folder, or -1 */
	enum heirs heirs;
	bool on_exec;
};

/* cpu, type, tid and serial are set already. A failure, which is negative errno, leaves nothing open. */
int tap_open(struct tap *tap, const struct tap_request *request);
void tap_enable(const struct tap *tap);
/* Adds what happened since the last call. False if a group has fallen apart, as it does when its CPU goes offline. */
bool tap_measure(struct tap *tap, struct tap_times *times);
void tap_close(struct tap *tap);

/* Whether this kernel lets sampled groups be inherited: from Linux 6.12. */
bool tap_can_inherit(void);
