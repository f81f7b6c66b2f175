/* What repeated runs say: their mean and spread, and whether two means differ. */
#pragma once

#include "base/mem.h"

/* NaN where there are too few values. */
struct summary {
	size_t n, outliers; /* beyond 1.5 interquartile ranges from the quartiles */
	double mean, stddev, min, max;
	double ci95; /* half of the mean's 95% interval */
};

/* Of the second mean from the first. It has an interval and a p-value only if each has two values. */
struct change {
	double difference, ci95;      /* by Welch */
	double percent, ci95_percent; /* of the first mean */
	double p_value;
	bool significant;
};

struct summary summary_of(const double *values, size_t n);
struct change change_between(const struct summary *reference, const struct summary *other);
/*
 * Holm's method: with no true change, the chance that any of them is called significant is 5% at most.
 * Each must have a p-value.
 */
void changes_judge(struct change **changes, size_t n);
