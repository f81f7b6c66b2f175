/* Holds one rule against the rows of a report. */
#pragma once

#include "finding/inputs.h"

/* A row for which the rule's condition is sure to hold. */
struct match {
	const struct row *row;
	size_t test;              /* among the rule's */
	struct bounds time, life; /* in nanoseconds */
};

struct judgement {
	VEC(struct match) matches;
	/* Why a busy row, or the scope as a whole, could not be judged: */
	enum lack lack;
	const char *lacking; /* the input's name */
};

struct judgement judge_rows(const struct analysis *analysis, const struct rule *rule, const struct report *report);
/* Any formula of the rule, on a row that matched. */
struct bounds judge_formula(const struct analysis *analysis, const struct match *match, const struct expr *expr);
