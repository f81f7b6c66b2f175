/*
 * The kernel throttles an event that samples faster than perf_event_max_sample_rate: it stops the event until the next
 * tick, while the group's running time goes on. From Linux 6.16 the rest of the group stops too, and the records of it
 * come from the group's leader. What was not counted meanwhile is estimated from the rate around that stretch.
 */
#pragma once

#include "event/perf.h"
#include "sample/sample_config.h"

/* What one copy of a group has been through. Times are on the samples' clock. */
struct throttle {
	uint64_t stopped_at; /* 0 unless its last sample made the kernel stop it */
	uint64_t resumed_at; /* 0 until that record has come */
	uint64_t period_ns;  /* the running time between its last two samples with no stop in between; or 0 */
	/* Sums over the time in which the sampler ran, with the later samples weighing more: */
	double recent_ns;
	double *recent; /* counts, by slot */
};

struct charge;

/* The part of one cost that is from the throttled stretch. */
struct throttled_cost {
	uint64_t counted; /* it is in the counter's change */
	uint64_t missed;  /* an estimate */
};

/* Whether the count of a slot stands still while its group's sampler is throttled. */
bool throttle_stops(const struct sample_config *config, size_t slot);
/* For how much of the running time between the last sample and this one the sampler was stopped. */
uint64_t throttle_duration(const struct throttle *throttle, uint64_t sampled_at, uint64_t running_ns);
/* For every sample, once its charge has the counts: fills in what of them is from a throttled stretch. */
void throttle_split(struct throttle *throttle, struct charge *charge, uint64_t running_ns);

/*
 * As perf_group_add. The kernel lowers its limit whenever interrupts take too long, and refuses a frequency above it;
 * so attr's frequency is lowered too, if need be.
 */
int throttle_add_to_group(perf_group *group, struct perf_event_attr *attr, struct perf_target target);
/* perf_event_max_sample_rate at present; UINT64_MAX if it cannot be read. */
uint64_t throttle_read_limit(void);
/* The frequency to choose under a limit, where the user has not chosen one. */
uint64_t throttle_safe_frequency(uint64_t limit);
/* Says that the limit has made the frequency lower than the one that was wanted. */
void throttle_explain_frequency(uint64_t frequency, notices *list);
