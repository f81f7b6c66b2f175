/* Turns the running totals in samples into changes. Each copy of a group, on one thread and CPU, has its own totals. */
#pragma once

#include "base/index.h"
#include "sample/sample.h"
#include "sample/sample_events.h"

/* Zeroed is empty. */
struct streams {
	VEC(struct stream *) all;
	struct index index;
	size_t after_sweep;
};

/* What a sample is charged with. */
struct charge {
	const struct sample_config *config;
	const struct sample *sample;
	bool spans_gap; /* samples were lost or throttled since the last, so this place did not cause it all */
	uint64_t ns;
	uint64_t counts[GROUP_MEMBERS_MAX]; /* by member; set for those that the config has */
};

/* What the sampler tells its user. */
struct sample_hooks {
	void *context;
	void (*charge)(void *context, const struct charge *charge);
	/* Any record but a sample: mappings, forks and execs. */
	void (*record)(void *context, const struct perf_event_header *record);
	/* Records of this thread's process come from now on. */
	void (*attached)(void *context, pid_t pid, pid_t tid);
};

/*
 * Fills in the charge, whose sample is set. lost_at is the time of the latest loss in the sample's ring, or 0.
 * False if the sample lacks a member, as those of a thread born while the group was half built do.
 */
bool streams_charge(struct streams *streams, struct charge *charge, const struct sample_events *events,
                    const struct sampled_group *sampled, uint64_t lost_at);
void streams_throttle(struct streams *streams, uint64_t stream);
/* Forgets those of threads that have gone, once there are enough to be worth it. Only right after a drain. */
void streams_sweep(struct streams *streams);
void streams_free(struct streams *streams);
