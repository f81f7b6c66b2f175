/*
 * A live profile. Whoever opens it calls profiler_drain at each profiler_deadline, and once an interval profiler_tick.
 * It needs the counters, so nothing else may count meanwhile.
 */
#pragma once

#include "metric/selection.h"
#include "profile/results.h"

struct profiler;

/* Borrowed for the call. The texts are as the user typed them, or NULL. */
struct profile_request {
	const struct selection *selection;
	const struct scope *target;
	const char *root, *tables, *call_graph, *branch_filter;
	uint64_t frequency;
	bool debuginfod, avoid_inheritance;
};

/* What becomes of earlier intervals' costs. */
enum ageing {
	AGEING_FADE, /* they halve every few seconds, all members alike */
	AGEING_DROP,
	AGEING_KEEP,
};

/* -EINVAL is the user's mistake. */
int profiler_open(struct profiler **opened, const struct profile_request *request, struct error *error);
void profiler_close(struct profiler *profiler);

/* When profiler_drain is next due, on the monotonic clock. */
uint64_t profiler_deadline(const struct profiler *profiler);
/* Empties the kernel's rings. It may be called at any time, and changes nothing that is reported. */
void profiler_drain(struct profiler *profiler);
/* Ends an interval: ages what was there, and adds what was sampled since the last tick. Without ticks, reports stay. */
void profiler_tick(struct profiler *profiler, enum ageing ageing);
/* Whether all the target's tasks have exited. Ticks then age nothing with AGEING_FADE, so the last profile stays. */
bool profiler_has_ended(const struct profiler *profiler);

/* The groups and members as typed, and in ->scope the target in words. Every group is sampled all the time. */
const struct layout *profiler_layout(const struct profiler *profiler);
/* False for a group that cannot be sampled here; a notice says why. At least one can. */
bool profiler_has_group(const struct profiler *profiler, int group);
/* The member within the group that samples; -1 where a hidden cpu-clock does. */
int profiler_leader(const struct profiler *profiler, int group);
/* Whether a member's costs are estimates, because another one samples. */
bool profiler_is_estimate(const struct profiler *profiler, int group, int member);
/* Makes a member sample, and starts the profile afresh. If it cannot sample, the old leader goes on. */
int profiler_set_leader(struct profiler *profiler, int group, int member, struct error *error);

/*
 * One group's functions, as VIEW_SYMBOL rows in no particular order. The layout's groups are "Self" and "Children"
 * (enum profile_half), with the metrics bound under them; the total row has the whole cost in both, so that
 * row / total is a share. A row's detail is its object, and cpu_ns and type_ns are its Self time.
 *
 * Functions have parent 0. Below each row named in the query come its callers or callees, with that row's id as their
 * parent. Ids last from one report to the next. row.folded is 1 where a row has any below it, expanded or not.
 * Free the report before the profiler is closed. query may be NULL.
 */
struct report *profiler_report(const struct profiler *profiler, int group, const struct tree_query *query);

/* Whether the group records branches (-j). */
bool profiler_has_branches(const struct profiler *profiler, int group);
/* At most `limit` of them; to be freed. */
struct branch_report profiler_branches(const struct profiler *profiler, int group, size_t limit);

/* A call stack, outermost function first, and one member's cost there. The same stack may come more than once. */
typedef void stack_visit(void *context, const char *const *names, size_t depth, uint64_t cost);
void profiler_each_stack(const struct profiler *profiler, int group, int member, stack_visit *visit, void *context);

/* The member of this name, through the whole layout; with NULL, the first group's leader. Else negative errno. */
int profiler_find_member(const struct profiler *profiler, const char *name, struct error *error);
/* Every group's results as of the last tick. Its interval and its tally start with the snapshot before. */
struct profile_snapshot profiler_snapshot(struct profiler *profiler);
void profile_snapshot_free(struct profile_snapshot *snapshot);

struct sample_stats profiler_stats(const struct profiler *profiler);
/* Good until the next drain, tick or change of leader. */
const notices *profiler_notices(const struct profiler *profiler);
