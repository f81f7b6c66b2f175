/* What a perf.data file says beside its samples: its events, its machine, and the build ids of its binaries. */
#pragma once

#include "base/keyed.h"
#include "event/plan.h"
#include "record/wire.h"
#include "symbol/build_id.h"

#define RECORDED_EVENTS_MAX MEMBERS_MAX
#define STAT_CONTENT "the counts of 'perf stat record', which 'perf stat report' shows"

struct recorded_event {
	struct perf_event_attr attr;
	char *name;    /* or NULL */
	size_t leader; /* of its group: itself, or one before it */
};

struct event_id {
	uint64_t id;
	size_t event;
};

struct recorded_pmu {
	uint32_t type;
	char *name;
};

struct recorded_core_type {
	char *pmu;
	struct cpuset cpus;
};

struct recorded_binary {
	uint64_t path_hash;
	struct build_id id;
};

/* Zeroed is empty. Any text may be NULL. */
struct perf_facts {
	VEC(struct recorded_event) events;
	KEYED(struct event_id, id) ids;
	KEYED(struct recorded_pmu, type) pmus;
	VEC(struct recorded_core_type) core_types; /* of a hybrid CPU */
	KEYED(struct recorded_binary, path_hash) binaries;
	char *host, *model, *architecture, *command_line;
	uint32_t n_cpus;
	uint64_t wall_ns, clock_ns; /* one moment by the time of day and by the samples' clock; or 0 */
	const char *other_content;  /* what it holds that is no samples */
};

/* False past the limit. */
bool facts_add_event(struct perf_facts *facts, const void *attr, size_t size);
/* To the last event, as words. */
void facts_add_ids(struct perf_facts *facts, struct cursor ids);
/* A section of a file's header, by its bit. */
void facts_add_feature(struct perf_facts *facts, uint64_t feature, struct cursor in);
/* The bodies of two of perf's own records. */
void facts_add_build_id(struct perf_facts *facts, uint16_t misc, struct cursor in);
void facts_update_event(struct perf_facts *facts, struct cursor in);
/* Or NULL. */
struct recorded_event *facts_event(const struct perf_facts *facts, uint64_t id);
struct build_id facts_build_id(const struct perf_facts *facts, const char *path);
void facts_free(struct perf_facts *facts);
