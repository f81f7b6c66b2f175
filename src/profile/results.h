/* The forms in which a profile is asked for and handed out. */
#pragma once

#include "metric/metric.h"

#define LOGGED_MAX 32 /* members that log their occurrences between branches */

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

/* Since sampling began; these do not age. */
struct sample_tally {
	uint64_t samples;
	uint64_t lost;      /* records that found their ring full */
	uint64_t throttled; /* times that the kernel paused an event for sampling too fast */
};
