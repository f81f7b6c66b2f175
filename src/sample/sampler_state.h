/* What sampler.c and sampler_records.c share. */
#pragma once

#include "sample/attach.h"
#include "sample/sampler.h"
#include "sample/suspend_watch.h"
#include "sample/task_rates.h"
#include "scope/cgroup_moves.h"
#include "source/shared/inherited_clock.h"

struct sampler {
	struct sampler_request request;
	struct cpu_rings cpu_rings;
	struct attach attach;
	struct streams streams;
	struct suspend_watch suspend;
	struct task_rates task_rates;
	struct inherited_clock family_clock; /* where descendants inherit no sampling events */
	const char *hidden;                  /* why some threads cannot be found */
	uint64_t deadline, chores_due;
	uint64_t unthrottles_until; /* a sampler that had to be restarted is likely to need it again soon */
	uint64_t lost_before, lost_by_records, lost_by_events, known_losses;
	bool events_count_losses;
	struct cgroup_moves *moves;     /* where a cgroup is sampled thread by thread */
	bool has_moves;                 /* since the last drain, so that it is not known where its samples were taken */
	bool saw_new_leader;            /* a thread took that id, and may be in another cgroup than the leader was */
	struct perf_event_attr wakeups; /* the event that tells of them */
	size_t woken_at;                /* where its raw data has the thread's id; 0 without it */
	bool saw_birth;                 /* of a thread in the scope that may lack events, since the last listing */
	bool was_shaken_off;            /* the events have hung up, and the target runs on */
	int exit_checks; /* an exit is recorded a moment before the thread's events hang up, so look twice */
};

/* Takes the records that are drained from the CPUs' rings. */
struct ring_visitor sampler_ring_visitor(struct sampler *sampler);
