/* What binding leaves for evaluation. Private to the two. */
#pragma once

#include "frame/formula.h"
#include "frame/metric.h"

/* In place of a member. */
enum {
	INPUT_ELAPSED = -1,
	INPUT_CPU_TIME = -2,
	INPUT_MISSING = -3
};

struct bound_formula {
	struct formula formula;
	int members[FORMULA_INPUTS_MAX]; /* by input */
	unsigned types;                  /* a bit for each core type that can count them all */
};

struct metric_formulas {
	VEC(struct bound_formula) all; /* at least one */
	int by_type[TYPES_MAX];        /* into `all`; -1 where none applies */
};
