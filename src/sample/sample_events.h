/* Every group, open on one CPU: for one thread and its children, for a cgroup, or for whatever runs there. */
#pragma once

#include "event/perf.h"
#include "event/sample.h"
#include "sample/sample_config.h"
#include "sample/throttle.h"
#include "scope/tasks.h"

struct sample_configs {
	int n_groups, n_types;
	struct sample_config *all; /* by group, then by type */
	bool fits_copies;          /* the size of the stacks' copies is cut down to what the rings have room for */
	bool follows_switches;     /* records of context switches are wanted, and those of wake-ups */
	bool follows_wakers;       /* with the waker's stack */
};

static inline struct sample_config *sample_configs_get(const struct sample_configs *configs, int group, int type)
{
	return &configs->all[group * configs->n_types + type];
}

/* What a sample is charged with. */
struct charge {
	const struct sample_config *config;
	const struct sample *sample;
	int cpu;
	bool spans_gap;      /* samples were lost since the last, so this place did not cause it all */
	bool spans_throttle; /* the sampler was stopped for a part of the time since the last */
	bool spans_switch;   /* other tasks ran since the last, as far as the group counts switches */
	bool stayed_idle;    /* this sample and the last are both of a CPU's idle task */
	uint64_t began_at;   /* the time of the last sample; for a stream's first, a guess */
	uint64_t ns; /* the group's running time. Its clocks get this too, since throttling makes them lose or gain */
	uint64_t counts[GROUP_MEMBERS_MAX]; /* by member; set for those that the config has */
	struct throttled_cost throttled_ns, throttled[GROUP_MEMBERS_MAX]; /* the same, and set with spans_throttle */
};

/* What the sampler tells its user. */
struct sample_hooks {
	void *context;
	void (*charge)(void *context, const struct charge *charge);
	/* With no sample: what a group has counted since it was last read. COUNT_UNKNOWN where samples get less on
	 * purpose. */
	void (*count)(void *context, const struct charge *total);
	/* Each that `record` is to get in a drain, before anything of that drain is handed on. */
	void (*preview)(void *context, const struct perf_event_header *record);
	/* Any record but a sample: mappings, forks, execs and switches. */
	void (*record)(void *context, const struct perf_event_header *record);
	/* Records of this thread's process come from now on. */
	void (*attached)(void *context, pid_t pid, pid_t tid);
	/* Where switches are followed: any thread of the machine has become runnable. The sample is of the waker. */
	void (*wakeup)(void *context, pid_t tid, const struct sample *sample, bool is_interrupt);
};

/* Adds up across CPUs and threads. */
struct sample_times {
	uint64_t resident[TYPES_MAX];           /* the target ran on this core type */
	uint64_t missed[GROUPS_MAX][TYPES_MAX]; /* and the group was off the PMU */
	uint64_t lost;                          /* records, by the events' own counts */
	uint64_t read_at;                       /* when the last reading of the groups began */
	bool was_read;                          /* every group that ran has given its counts */
	bool has_losses;                        /* samples were lost or throttled */
	bool was_throttled;                     /* so the totals are estimates */
	bool has_gap;                           /* some of the scope was not sampled */
	bool lacks_counts;                      /* the groups' counts are not those of the samples that were charged */
};

struct sampled_group {
	const struct sample_config *config;
	perf_group fds; /* both by slot */
	uint64_t *ids;
	uint64_t *counts; /* at the last read */
	uint64_t running, missed, lost;
	uint64_t lowered_frequency; /* in place of the config's, which the kernel no longer allowed; or 0 */
	bool read_failed;
	bool is_throttled_alone; /* by the latest record, the sampler is stopped and its leader is not */
};

struct sample_events {
	int cpu, type;
	pid_t tid;          /* -1 for a whole CPU or a cgroup */
	uint32_t serial;    /* the same for one thread on all CPUs, and higher for later ones */
	perf_group tracker; /* a dummy event, which reports mappings and forks and measures residency */
	uint64_t resident;
	bool ended;
	bool only_tracks;  /* as its CPU's ring does: it has no groups */
	bool lacks_groups; /* its CPU was offline, so that some could not be opened */
	VEC(struct sampled_group) groups;
};

struct sample_events_request {
	const struct sample_configs *configs;
	int ring;   /* the event that owns the CPU's ring */
	int cgroup; /* its folder, or -1 */
	enum inherit inherit;
	bool on_exec;
	bool is_offline;
};

/* cpu, type, tid, serial and only_tracks are set already. A failure, which is negative errno, leaves nothing open. */
int sample_events_open(struct sample_events *events, const struct sample_events_request *request);
void sample_events_enable(const struct sample_events *events);
/* Restarts the samplers that are throttled alone. Returns whether there were any. */
bool sample_events_unthrottle(struct sample_events *events);
/* Adds what happened since the last call. False if a group has fallen apart, as it does when its CPU goes offline. */
bool sample_events_measure(struct sample_events *events, struct sample_times *times, const struct sample_hooks *hooks);
/* For events that were opened while their CPU was offline, and its core type unknown. */
void sample_events_set_type(struct sample_events *events, const struct sample_configs *configs, int type);
/* For inherited events whose CPU is offline: measures them, and closes the groups for which perf_blocks_births. */
void sample_events_leave_cpu(struct sample_events *events, struct sample_times *times,
                             const struct sample_hooks *hooks);
/* The most that one sample may be charged of a clock. */
uint64_t sample_events_longest_charge(const struct sample_events *events, const struct sampled_group *sampled);
void sample_events_close(struct sample_events *events);

/* Whether this kernel lets sampled groups be inherited: from Linux 6.12. */
bool sample_events_can_inherit(void);
