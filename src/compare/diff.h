/* Two recordings side by side, or two profiles: rows matched by name and columns by member, as rates or as totals. */
#pragma once

#include "compare/statistics.h"
#include "metric/metric.h"

#define DIFF_CPU_NAME "cpu"

/* All of it is borrowed. */
struct diff_side {
	const char *path; /* or a command */
	uint64_t interval_ns;
	/* Counts: */
	struct frame *sum;
	const metrics *metrics;
	/* Or a profile, which may be the sum of a command's runs: */
	struct profiler *profiler;
	struct frame *const *runs; /* each with its profiles */
	size_t n_runs;
};

struct diff_column {
	char *name, *unit;
	bool is_amount; /* it grows with time, and so can be a rate */
	int sense;      /* see columns.h */
	bool is_metric;
	int groups[2], members[2]; /* where a profile has the member, on each side */
};

/* A member of a row that one side lacks is `idle` there. */
struct diff_cell {
	struct metric_value of[2];
	double difference, percent; /* NaN unless both are known, and neither is only a lower bound */
	bool is_tested;             /* over runs */
	struct change change;
};

struct diff_row {
	char *name;
	char *object;     /* of a function; else NULL */
	bool shares_name; /* with a function in another object */
	bool is_in[2];
	struct diff_cell *cells; /* by column */
	double key;
};

struct diff {
	const struct diff_side *sides; /* before and after */
	enum view view;
	bool is_of_totals;
	VEC(struct diff_column) columns; /* those that both have, after CPU% unless the rows are functions */
	size_t sorted;
	VEC(struct diff_row) rows; /* the total is the first */
	notices notices;
};

/* Sorted by the first member that has values. Two commands are compared by their totals, whether asked for or not. */
int diff_build(struct diff *diff, const struct diff_side sides[2], enum view view, bool wants_totals,
               struct error *error);
/* Once the cells have their values: works out the differences, and sorts by the first member that has any. */
void diff_settle(struct diff *diff);
/* By the size of a column's difference, whichever way it goes. */
void diff_sort(struct diff *diff, size_t column);
int diff_sort_by(struct diff *diff, const char *name, struct error *error);
void diff_free(struct diff *diff);
