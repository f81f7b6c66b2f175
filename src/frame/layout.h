/* What a frame's numbers stand for: core types, groups and members. Frames share one, and it never changes. */
#pragma once

#include "event/plan.h"

/* Stored in recordings. */
enum group_origin {
	GROUP_ORIGIN_UNKNOWN,
	GROUP_TYPED,
	GROUP_OF_PRESET,
	GROUP_OF_METRICS,    /* packed from their inputs */
	GROUP_FOR_RECORDING, /* of a preset that is counted only so that a replay has it */
};

struct layout_group {
	char *name;
	enum group_origin origin;
	enum group_kind kind;
	int first, n_members; /* its stretch of layout.members */
};

struct layout {
	int references;
	char *host, *model, *scope; /* scope in words: "all processes", "pid 4312" */
	bool lacks_pmu;
	bool lacks_times; /* its frames have a nanosecond for each sample, in place of CPU time and running time */
	int n_types;
	char *types[TYPES_MAX];
	VEC(struct layout_group) groups;
	VEC(struct member) members;
};

struct layout *layout_new(void);
struct layout *layout_from_plan(const struct plan *plan, const struct machine *machine, const char *scope);
/* The same groups, for another scope. */
struct layout *layout_copy(const struct layout *layout, const char *scope);
/* Appends a group and copies its members. */
void layout_add_group(struct layout *layout, const char *name, enum group_kind kind, const struct member *members,
                      int n_members);
void layout_add_planned(struct layout *layout, const struct plan_group *group);
/* Whether the numbers of one can be added to those of the other. */
bool layout_equal(const struct layout *a, const struct layout *b);
/* Whether its scope is a launched command, with all that it did. */
bool layout_is_of_command(const struct layout *layout);
/* Among the members from `first` to before `end`; or -1. */
int layout_find_member(const struct layout *layout, int first, int end, const char *name);
/* The group that a member belongs to. */
int layout_group_of(const struct layout *layout, int member);
struct layout *layout_ref(struct layout *layout);
void layout_unref(struct layout *layout);

/* From the kernel's accounting of tasks: see task_stats.h. */
static inline bool member_is_task_stat(const struct member *member)
{
	return member->kind != MEMBER_COUNTER && member->kind != MEMBER_DURATION;
}

/* Those of them that are a part of a thread's wall time. */
static inline bool member_is_task_time(const struct member *member)
{
	return member_kinds[member->kind].quantity == QUANTITY_TIME;
}

/* What a tracepoint's filter lets through, in words; or "". */
static inline const char *member_filter(const struct member *member)
{
	return member->qualifier && member->meaning && strcmp(member->qualifier, "filtered") == 0 ? member->meaning
	                                                                                          : "";
}

/* Two slices' values as one. Saturating keeps COUNT_UNKNOWN what it is. */
static inline uint64_t member_combine(const struct member *member, uint64_t a, uint64_t b)
{
	return member_kinds[member->kind].quantity == QUANTITY_MAXIMUM ? MAX(a, b) : a + MIN(b, UINT64_MAX - a);
}

/* A slice's numbers are so many words: (enabled, running) for each group, then a count for each member. */
static inline size_t layout_words(const struct layout *layout)
{
	return 2 * layout->groups.n + layout->members.n;
}
