/* A flame graph's boxes and their colours, from a profile's report of every path. It borrows the report. */
#pragma once

#include "table/cell.h"

struct flame_box {
	const struct row *row;
	int depth;           /* the first box alone has 0 */
	size_t parent;       /* among the boxes */
	double start, width; /* as shares of the first box */
	int heat;            /* below HEAT_LEVELS; -1 where the metric has no value */
};

struct flame_request {
	uint64_t zoom;        /* the id of the row that fills the width; 0 for the total */
	int member;           /* within the group */
	int type;             /* or TYPE_ALL */
	const char *metric;   /* the name of the one that gives the colours; NULL for IPC, or else the first */
	bool colours_objects; /* unless a metric is named */
};

struct flame {
	VEC(struct flame_box) boxes; /* by depth, then from left to right; empty if there are no costs */
	int depth;                   /* the number of levels */
	const struct metric
		*metric;         /* under Children. NULL: a colour stands for an object, and yellow for the kernel */
	double coldest, hottest; /* the metric at the two ends of the scale */
};

struct flame flame_build(const struct report *report, const struct flame_request *request);
/* The metric's value in the middle of a level. */
double flame_level_value(const struct flame *flame, int heat);
void flame_free(struct flame *flame);
