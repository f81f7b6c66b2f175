/* Samples a scope, and hands on what each sample is to be charged with. */
#pragma once

#include "sample/streams.h"
#include "sample/thread_changes.h"

struct sampler;

/* Since sampling began; these do not age. */
struct sample_stats {
	uint64_t samples;
	uint64_t lost;      /* samples that found their ring full; any records, off-CPU and before Linux 6.0 */
	uint64_t throttled; /* times that the kernel paused an event for sampling too fast */
};

/* All is borrowed for as long as the sampler is open. */
struct sampler_request {
	const struct machine *machine;
	const struct scope *scope;
	struct sample_configs *configs;
	struct sample_stats *stats;
	struct sample_times *times;     /* added to */
	struct thread_changes *changes; /* added to; or NULL */
	notices *notices;
	struct sample_hooks hooks;
	bool avoid_inheritance;
};

int sampler_open(struct sampler **opened, const struct sampler_request *request, struct error *error);
uint64_t sampler_deadline(const struct sampler *sampler);
void sampler_drain(struct sampler *sampler);
/* Reads what is left in the rings, and the groups. False if the sampler has to be opened again, because a CPU left or
 * was away. */
bool sampler_measure(struct sampler *sampler);
/* Adds what holds at present. */
void sampler_explain(const struct sampler *sampler, notices *list);
/* After the machine's list of CPUs was read again. False if it has to be opened again, for a CPU or for its cgroup. */
bool sampler_follow(struct sampler *sampler);
bool sampler_has_ended(const struct sampler *sampler);
void sampler_close(struct sampler *sampler);
/* Makes the next drain look for tasks that have entered the scope, as the last one of an interval must. */
void sampler_hasten_chores(struct sampler *sampler);
