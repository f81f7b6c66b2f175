/* What the profiler's files share. */
#pragma once

#include "profile/header.h"
#include "profile/profiler.h"
#include "profile/stored.h"

/* A group as its reports have it: under Self and Children. */
struct reported_group {
	struct layout *layout;
	metrics metrics;
};

struct profiler {
	struct profile_header header;
	struct reported_group *groups;
	struct profile profile; /* what is reported */
	notices notices;
	struct sample_stats stats, snapshot_stats;
	uint64_t time_ns, wall_ns;                /* at the last tick */
	uint64_t snapshot_ns;                     /* from the last snapshot to then */
	uint64_t reading_ns, snapshot_reading_ns; /* how long the groups took to read, at the last tick and snapshot */

	/* Where costs come by way of frames: */
	struct profile_tally loaded; /* since the last tick */
	bytes loaded_header;
	metric_defs formulas; /* the user's, laid over the recorded ones */
	struct sample_stats stored_stats;

	/* Unless it is a replay: */
	struct machine *machine;
	struct scope scope;
	struct setup setup;
	struct sampling_options options;
	bool is_unseen; /* as in the request */
	bool avoid_inheritance;
	struct resolver *lender; /* of its symbols; or NULL */
	int *wanted;             /* by group: the member that was asked to sample */
	struct sample_configs configs;
	struct sampler *sampler;       /* NULL if it could not be opened again */
	struct sample_hooks hooks;     /* of its kind */
	struct profile *sampled;       /* `profile` itself, unless intervals are stored in frames */
	struct sample_times times;     /* of the interval under way */
	struct thread_changes changes; /* of the same, if it is to be stored */
	uint64_t opened_at, interval_start, sweep_due, follow_due;
	bool is_final;    /* the target has exited, and its last samples are in */
	notices standing; /* from opening */
	notices choices;  /* from the configs and the sampler, which a change of leader replaces */
};

/* Settles what to sample: the header, and everything from `machine` to `configs`. */
int profiler_plan(struct profiler *profiler, const struct profile_request *request, struct error *error);
/* A config for every group and core type, with the wanted leaders. */
int profiler_make_configs(const struct profiler *profiler, struct sample_configs *configs, notices *said,
                          struct error *error);
void sample_configs_free(struct sample_configs *configs);
/* Makes `groups` from the header. */
void profiler_bind(struct profiler *profiler);
void profiler_unbind(struct profiler *profiler);
/* Reads the groups, and settles `sampled` with this factor's worth of earlier intervals. */
void profiler_end_interval(struct profiler *profiler, enum ageing ageing);
/* What is left of earlier costs after so long. */
double ageing_factor(enum ageing ageing, uint64_t elapsed_ns);
/* As profiler_tick, for what has come by way of frames. */
void profiler_settle_loaded(struct profiler *profiler, enum ageing ageing);
/* Adds what its costs lack. */
void profile_explain_limits(const struct profile *profile, notices *list);
/* Replaces the list with what holds for one of its profiles at present. */
void profiler_explain(const struct profiler *profiler, const struct profile *profile, notices *list);
