/*
 * A profile, live or from a recording. Whoever opens a live one calls profiler_drain at each profiler_deadline, and
 * once an interval profiler_tick. Groups that count meanwhile compete with it for the counters.
 */
#pragma once

#include "metric/selection.h"
#include "profile/results.h"
#include "symbol/stack.h"

struct profiler;
struct sample_filter;

/* Borrowed for the call. The texts are as the user typed them, or NULL. */
struct profile_request {
	const struct profile_kind *kind;
	const struct selection *selection;
	const struct scope *target;
	const char *root, *tables, *call_graph, *branch_filter;
	uint64_t frequency;
	uint64_t default_frequency; /* 0: the usual one */
	bool debuginfod, avoid_inheritance;
	bool adds_comm;           /* a stack's outermost frame is the name of its process */
	bool is_stored;           /* intervals end at profiler_store, and a tick only shows them */
	bool is_unseen;           /* and there are no ticks */
	bool skips_lines;         /* of what is stored */
	struct resolver *symbols; /* lends it those of files and of the kernel until it is closed; or NULL */
};

/* What becomes of earlier intervals' costs. */
enum ageing {
	AGEING_FADE, /* they halve every few seconds, all members alike */
	AGEING_DROP,
	AGEING_KEEP,
};

/* -EINVAL is the user's mistake. */
int profiler_open(struct profiler **opened, const struct profile_request *request, struct error *error);
/* The groups that an on-CPU profile samples for this selection. Free the setup even on failure. */
int profiler_build_setup(struct setup *setup, const struct selection *asked, struct machine *machine, notices *said,
                         struct error *error);
/* For a replay: it samples nothing, and has no layout until something is loaded. Copies the formulas. */
struct profiler *profiler_new(const metric_defs *formulas, bool adds_comm);
void profiler_close(struct profiler *profiler);

/* When profiler_drain is next due, on the monotonic clock. */
uint64_t profiler_deadline(const struct profiler *profiler);
/* Empties the kernel's rings. It may be called at any time, and changes nothing that is reported. */
void profiler_drain(struct profiler *profiler);
/* Ends an interval: ages what was there, and adds what was sampled since the last tick. Without ticks, reports stay. */
void profiler_tick(struct profiler *profiler, enum ageing ageing);
/* Whether all the target's tasks have exited. Ticks then age nothing with AGEING_FADE, so the last profile stays. */
bool profiler_has_ended(const struct profiler *profiler);

/*
 * With is_stored: ends an interval, and puts it in the frame, whose counts are of that scope and were read then on the
 * monotonic clock.
 */
void profiler_store(struct profiler *profiler, struct frame *frame, const struct scope *counted, uint64_t read_at);
/* With is_stored: ends an interval that is of no frame, as while counting was being opened. */
void profiler_discard(struct profiler *profiler);
/* Whether a frame's profile would add to what is there, rather than replace it. */
bool profiler_continues(const struct profiler *profiler, const struct frame_profile *stored);
/* Adds it for the next tick; filter may be NULL. Free all reports first. False if it makes no sense. */
bool profiler_load(struct profiler *profiler, const struct frame *frame, const struct frame_profile *stored,
                   const struct sample_filter *filter);
/* Whether one of the user's formulas has its inputs among what is loaded. */
int profiler_check_formula(const struct profiler *profiler, const struct metric_def *def, struct error *error);
/* Forgets all that was loaded, but for its layout. */
void profiler_unload(struct profiler *profiler);
/* Adds to a frame what passes the filter of another's profile. */
void profile_copy_part(struct frame *to, const struct frame_profile *stored, const struct sample_filter *filter,
                       const char *scope);

/* The groups and members as typed, and in ->scope the target in words. Every group is sampled all the time. */
const struct layout *profiler_layout(const struct profiler *profiler);
const struct profile_kind *profiler_kind(const struct profiler *profiler);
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
 * parent. Ids last from one report to the next.
 * Free the report before the profiler is closed. query may be NULL.
 */
struct report *profiler_report(const struct profiler *profiler, int group, const struct tree_query *query);

/* The same for the lines of a function, or as for LINES_OF_ALL. Only this reads debug data. */
struct line_report profiler_lines(struct profiler *profiler, int group, uint64_t function);

/* Whether the group records branches (-j). */
bool profiler_has_branches(const struct profiler *profiler, int group);
/* At most `limit` of them; to be freed. */
struct branch_report profiler_branches(const struct profiler *profiler, int group, size_t limit);

/* A call stack, and its costs on one core type. The same stack may come more than once. */
struct stack_costs {
	const struct function *functions[STACK_DEPTH_MAX + 1]; /* innermost first */
	size_t depth;
	int type;
	uint64_t costs[GROUP_MEMBERS_MAX];
};

typedef void stack_visit(void *context, const struct stack_costs *stack);
void profiler_each_stack(const struct profiler *profiler, int group, stack_visit *visit, void *context);

/* The member of this name, through the whole layout; with NULL, the first group's leader. Else negative errno. */
int profiler_find_member(const struct profiler *profiler, const char *name, struct error *error);
/* Every group's results as of the last tick. Its interval and its tally start with the snapshot before. */
struct profile_snapshot profiler_snapshot(struct profiler *profiler, bool all_lines);
void profile_snapshot_free(struct profile_snapshot *snapshot);

/*
 * The share of the leader's cost whose stacks do not reach their thread's entry, from 0 to 1; NaN where that is not
 * known. Group -1 is the first that is sampled.
 */
double profiler_truncated_share(const struct profiler *profiler, int group);
/* The time that its costs are of, aged as they are. */
uint64_t profiler_elapsed(const struct profiler *profiler);
struct sample_stats profiler_stats(const struct profiler *profiler);
/* Adds advice on code that has no names. A snapshot does so by itself. */
void profiler_advise(struct profiler *profiler);
/* Good until the next drain, tick or change of leader. */
const notices *profiler_notices(const struct profiler *profiler);
