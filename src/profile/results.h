/* The forms in which a profile is asked for and handed out. */
#pragma once

#include "metric/metric.h"
#include "profile/kind.h"
#include "sample/sampler.h"
#include "symbol/source_lines.h"

enum tree_direction {
	TREE_CALLEES,
	TREE_CALLERS,
	TREE_FLAME, /* every path from the outermost functions, but for those too narrow to draw */
};

/* Zeroed, it asks for the plain function table. */
struct tree_query {
	enum tree_direction direction;
	uint64_t root;            /* the id of the only function to have at the top, or of a flame graph's zoom; or 0 */
	const uint64_t *expanded; /* ids of the rows whose callers or callees are wanted too; borrowed */
	size_t n_expanded;
	int member;          /* that gives a flame graph its widths */
	bool omits_sleepers; /* of an off-CPU profile: the threads that never woke, unless all are such */
};

/* The two groups of a profile's report. Each holds every member of the sampled group, in typed order. */
enum profile_half {
	PROFILE_SELF,
	PROFILE_CHILDREN, /* includes Self */
};

/* Whose lines are wanted, in place of a function's id. */
enum {
	LINES_OF_ALL = 0,
	LINES_OF_UNKNOWN = 2, /* code without a symbol, which takes no debug data */
};

/* A row's parent is its function, its name is like "parse.c:12", and its detail is the innermost inlined function. */
struct line_report {
	struct report *report;
	VEC(struct source_line) lines; /* by row */
};

void line_report_free(struct line_report *report);

struct branch_counter {
	double mean;    /* occurrences since the branch before; NaN where the member was not logged */
	bool saturated; /* some records held the highest value there is room for, so the mean is a lower bound */
};

struct hot_branch {
	char *from, *to;     /* "function+0x1c"; any bytes */
	char *object;        /* that holds `from` */
	double records;      /* how often it was seen */
	double mispredicted; /* NaN where the PMU does not tell */
	double share;        /* of all the group's records, from 0 to 1 */
	struct branch_counter counters[LOGGED_MAX];
};

struct branch_report {
	int n_logged;                    /* 0 with -j but no `counter` */
	int logged[LOGGED_MAX];          /* for each column, its member within the group; ascending */
	VEC(struct hot_branch) branches; /* the hottest first */
};

void branch_report_free(struct branch_report *report);

struct profile_group {
	struct report *report; /* the function table */
	struct line_report lines;
	bool is_sampled;
	int leader; /* -1: a hidden cpu-clock */
	double truncated_share;
	bool estimates[GROUP_MEMBERS_MAX];
	bool has_branches;
	struct branch_report branches;
};

struct profile_snapshot {
	const struct layout *layout;
	struct profile_group *groups; /* as in the layout */
	uint64_t time_ns, interval_ns, wall_ns, skew_ns;
	struct sample_stats stats; /* in this interval */
	double truncated_share;    /* of the first group that is sampled */
	bool has_all_lines;        /* else only those of LINES_OF_UNKNOWN */
	const struct profile_kind *kind;
	const notices *notices;
};
