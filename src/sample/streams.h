/* Turns the running totals in samples into changes. Each copy of a group, on one thread and CPU, has its own totals. */
#pragma once

#include "base/index.h"
#include "event/sample.h"
#include "sample/sample_events.h"

/* Zeroed is empty. */
struct streams {
	VEC(struct stream *) all;
	struct index index;
	size_t after_sweep;
};

/*
 * Fills in the charge, whose sample is set. lost_at is the time of the latest loss in the sample's ring, or 0.
 * False if the sample lacks a member, as those of a thread born while the group was half built do.
 */
bool streams_charge(struct streams *streams, struct charge *charge, const struct sample_events *events,
                    const struct sampled_group *sampled, uint64_t lost_at);
/* The sample that was just charged made the kernel stop its sampler, as this record says. */
void streams_throttle(struct streams *streams, const struct sample_head *head, const struct throttle_record *record);
void streams_unthrottle(struct streams *streams, const struct throttle_record *record);
/* Forgets those of threads that have gone, once there are enough to be worth it. Only right after a drain. */
void streams_sweep(struct streams *streams);
void streams_free(struct streams *streams);
