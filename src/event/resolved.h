/* Events and groups whose names have been looked up: what each member would be on each PMU. */
#pragma once

#include "event/perf.h"
#include "event/plan.h"
#include "event/spec.h"

struct placement {
	char *pmu;
	int type; /* core type, or TYPE_ALL */
	struct perf_event_attr attr;
};

struct resolved {
	struct member member;
	char *text; /* -e text for it alone */
	struct span span;
	struct modifiers modifiers;
	enum group_kind kind;
	VEC(struct placement) on;
	/* Why it has no placement at all, if that is so. No cause: the CPU lacks it. */
	struct advice missing;
	bool denied;
	bool most_precise; /* :P */
};

typedef VEC(struct resolved) resolved_events;

struct resolved_group {
	resolved_events events;
	bool braced;
	char *name, *suffix; /* as in struct group_spec */
	struct modifiers modifiers;
	int sampler;
	char *preset;  /* or NULL */
	int only_type; /* or TYPE_ALL */
	bool weak;     /* it may be split, though it does not say :W */
	bool is_packed;
	unsigned pinned_types; /* a bit for each core type on which it is pinned, though it does not say :D */
};

/* Where the event goes on this PMU; a software event goes anywhere. NULL if it cannot be there. */
const struct placement *resolved_on(const struct resolved *event, const char *pmu);
/* Sets the bits that its own modifiers and then its group's stand for, as perf does. */
void resolved_apply_modifiers(struct resolved *event, const struct modifiers *of_group, const struct machine *machine);
/* Takes a core event off all core types but these, a bit for each. Its text says so where that is one. */
void resolved_keep_to_types(struct resolved *event, unsigned types, const struct machine *machine);
struct resolved resolved_copy(const struct resolved *event);
/* Whether the group or any member has the modifier. */
bool resolved_group_has(const struct resolved_group *group, char modifier);
/* Moves the members from this one on to a new group. */
struct resolved_group *resolved_group_split(struct resolved_group *group, size_t at);
/* Moves snapshots, which belong to CPUs, out of a group that follows tasks. NULL if there is nothing to move. */
struct resolved_group *resolved_group_take_snapshots(struct resolved_group *group);
void resolved_free(struct resolved *event);
void resolved_group_free(struct resolved_group *group);
