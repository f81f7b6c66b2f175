/* A value with the least and the most that the truth can be, and formulas worked out on such values. */
#pragma once

#include "metric/expr.h"

#include <math.h>

struct bounds {
	double value; /* NaN: it is not known */
	double low, high;
};

#define BOUNDS_UNKNOWN ((struct bounds){ NAN, -INFINITY, INFINITY })

static inline struct bounds bounds_exact(double value)
{
	return isnan(value) ? BOUNDS_UNKNOWN : (struct bounds){ value, value, value };
}

static inline bool bounds_are_known(struct bounds bounds)
{
	return !isnan(bounds.value);
}

/* For a condition: whether it holds wherever within their bounds its inputs are. */
static inline bool bounds_surely_true(struct bounds bounds)
{
	return bounds.low > 0 || bounds.high < 0;
}

static inline bool bounds_surely_false(struct bounds bounds)
{
	return bounds.low == 0 && bounds.high == 0;
}

/* Interval arithmetic for one operator of expr.h that has two operands. */
struct bounds bounds_apply(char op, struct bounds a, struct bounds b);
/* The inputs follow expr.inputs. */
struct bounds bounds_evaluate(const struct expr *expr, const struct bounds *inputs);
