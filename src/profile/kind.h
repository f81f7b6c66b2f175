/* A kind of profile: what it samples, how that becomes costs, and the words for it. */
#pragma once

#include "base/error.h"
#include "sample/sample_events.h"

struct profile;
struct profile_header;
struct profiler;

struct profile_kind {
	uint64_t stored_id;  /* in recordings */
	const char *name;    /* "off-CPU" */
	const char *noun;    /* "off-CPU profile" */
	const char *title;   /* the same, to begin a heading */
	const char *options; /* that ask for it */
	/* With an event of its own it samples none of the user's, has no leader to choose, and no use for the PMU. */
	const char *event;
	const char *meaning; /* of its costs, where no leader tells that */
	bool follows_switches, follows_wakers;
	bool leads_with_stacks; /* its innermost functions say little, so the stacks are what is shown first */

	/* While it is planned. The first replaces the event's groups and metrics with those that are shown. */
	void (*describe)(struct profile_header *header);                    /* may be NULL */
	int (*check)(const struct profiler *profiler, struct error *error); /* may be NULL */
	/* Their context is the state for the next four, each of which may be NULL. */
	struct sample_hooks (*open)(struct profiler *profiler);
	void (*start)(void *state); /* each time that a sampler has been opened */
	void (*after_drain)(void *state);
	/* Charges what goes on, up to this time on the samples' clock. Without it an interval ends at its reading. */
	void (*flush)(void *state, uint64_t now);
	void (*close)(void *state);
	/* Brings the header's account of each group up to date. */
	void (*describe_sampling)(struct profiler *profiler);
	void (*explain)(const struct profiler *profiler, const struct profile *profile, notices *list);
};

extern const struct profile_kind on_cpu_profile, off_cpu_profile, off_wake_profile;

/* NULL if this release has no such kind. */
const struct profile_kind *profile_kind_stored_as(uint64_t id);
/* In a replay, plain --profile stands for whatever kind was recorded. */
bool profile_kind_answers(const struct profile_kind *recorded, const struct profile_kind *wanted);
