/* A flame graph's boxes and their colours, from a profile's report of every path. It borrows the report. */
#pragma once

#include "table/cell.h"

struct flame_box {
	const struct row *row;
	int depth;           /* the first box alone has 0 */
	size_t parent;       /* among the boxes */
	double start, width; /* as shares of the first box */
	int heat;            /* below HEAT_LEVELS; -1 where the metric has no value */
	double change;       /* in percent of what it cost before; NaN where that is not known */
};

/* The paths of another profile, whose functions have the same ids. */
struct flame_reference {
	struct report *report; /* NULL: there is none */
	int member;
	double scale; /* that makes its costs comparable */
};

struct flame_request {
	uint64_t zoom;                 /* the id of the row that fills the width; 0 for the total */
	int member;                    /* within the group */
	int type;                      /* or TYPE_ALL */
	const char *metric;            /* the name of the one that gives the colours; NULL for IPC, or else the first */
	bool colours_objects;          /* unless a metric is named */
	struct flame_reference before; /* with one, the change gives the colours */
};

struct flame {
	VEC(struct flame_box) boxes; /* by depth, then from left to right; empty if there are no costs */
	int depth;                   /* the number of levels */
	const struct metric
		*metric;         /* under Children. NULL: a colour stands for an object, and yellow for the kernel */
	bool is_of_change;       /* and then it has no metric */
	double coldest, hottest; /* the metric at the two ends of the scale */
};

struct diff;
struct diff_column;

/* For a member of a diff of profiles. Its report is the caller's. */
struct flame_reference flame_before(const struct diff *diff, const struct diff_column *column, uint64_t zoom);
struct flame flame_build(const struct report *report, const struct flame_request *request);
/* What the colours stand for. */
const char *flame_colours(const struct flame *flame);
/* The metric's value in the middle of a level, or its changes. Empty for objects. */
struct number flame_level_text(const struct flame *flame, int heat);
void flame_free(struct flame *flame);
