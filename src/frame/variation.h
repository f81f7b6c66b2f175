/* The error of one group's scaled counts, on one row and core type, from how their subintervals differ. */
#pragma once

#include "frame/report.h"

struct error_bar {
	struct residuals residuals;
	double margin; /* what the error has beyond those */
	enum evidence evidence;
};

struct variation;

/* To be freed. */
struct variation *variation_new(const struct frame *frame, int group);
/* For a slice in which the group ran. */
void variation_add(struct variation *variation, const struct slice *slice);
/* For time in which the group never got the counters, and which is estimated from those slices. */
void variation_add_starved(struct variation *variation, uint64_t ns);
/* `value` is the estimate that is shown for the member. */
struct error_bar variation_error(const struct variation *variation, int member, double value);
/*
 * By how much the witnesses of these groups disagree, as a share of their mean. 0 if their errors explain it. Any of
 * the groups may be NULL.
 */
double variation_bias(struct variation *const *groups, size_t n);
void variation_clear(struct variation *variation);
