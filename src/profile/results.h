/* The forms in which a profile is asked for and handed out. */
#pragma once

#include "metric/metric.h"
#include "sample/sampler.h"

enum tree_direction {
	TREE_CALLEES,
	TREE_CALLERS,
};

/* Zeroed, it asks for the plain function table. */
struct tree_query {
	enum tree_direction direction;
	uint64_t root;            /* the id of the only function to have at the top; 0 for all */
	const uint64_t *expanded; /* ids of the rows whose callers or callees are wanted too; borrowed */
	size_t n_expanded;
};

/* The two groups of a profile's report. Each holds every member of the sampled group, in typed order. */
enum profile_half {
	PROFILE_SELF,
	PROFILE_CHILDREN, /* includes Self */
};

struct branch_counter {
	double mean;    /* occurrences since the branch before; NaN where the member was not logged */
	bool saturated; /* some records held the highest value there is room for, so the mean is a lower bound */
};

struct hot_branch {
	char *from, *to; /* "function+0x1c"; any bytes */
	char *object;    /* that holds `from` */
	double records;  /* how often it was seen */
	double share;    /* of all the group's records, from 0 to 1 */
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
	bool is_sampled;
	int leader; /* -1: a hidden cpu-clock */
	bool estimates[GROUP_MEMBERS_MAX];
	bool has_branches;
	struct branch_report branches;
};

struct profile_snapshot {
	const struct layout *layout;
	struct profile_group *groups; /* as in the layout */
	uint64_t time_ns, interval_ns, wall_ns, skew_ns;
	struct sample_stats stats; /* in this interval */
	const notices *notices;
};
