/* What the profiler's files share. */
#pragma once

#include "metric/selection.h"
#include "profile/profile.h"
#include "profile/profiler.h"
#include "sample/sampler.h"

struct profiled_group {
	int wanted;            /* the member that was asked to sample */
	struct layout *layout; /* Self and Children */
	metrics metrics;
};

struct profiler {
	struct machine *machine;
	struct scope scope;
	struct setup setup;
	struct layout *layout;
	struct sampling_options options;
	bool avoid_inheritance;
	struct profiled_group *groups;
	struct sample_configs configs;

	struct sampler *sampler; /* NULL if it could not be opened again */
	struct profile profile;
	struct sample_times times; /* since the last tick */
	struct sample_stats stats;
	struct sample_stats snapshot_stats;
	uint64_t opened_at, last_tick, snapshot_at, sweep_due, follow_due;
	uint64_t reading_ns, snapshot_reading_ns; /* how long the groups took to read, at the last tick and snapshot */
	bool is_final;                            /* the target has exited, and its last samples are in */

	notices standing; /* from opening */
	notices choices;  /* from the configs and the sampler, which a change of leader replaces */
	notices notices;  /* those, and what holds at present */
};

/* Settles what to sample: everything from `machine` to `configs`. */
int profiler_plan(struct profiler *profiler, const struct profile_request *request, struct error *error);
/* A config for every group and core type, with the wanted leaders. */
int profiler_make_configs(const struct profiler *profiler, struct sample_configs *configs, notices *said,
                          struct error *error);
void sample_configs_free(struct sample_configs *configs);
/* Whether the member samples on some core type. */
bool configs_sample_with(const struct sample_configs *configs, int group, int member);
/* Brings `notices` up to date. */
void profiler_explain(struct profiler *profiler);
