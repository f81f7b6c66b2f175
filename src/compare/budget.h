/* Budgets: conditions on a result, such as "instructions>+2%", under which a comparison fails. */
#pragma once

#include "compare/comparison.h"

struct budget {
	const char *text; /* borrowed */
	char *name;
	int sign; /* 1 for >, -1 for < */
	bool or_equal;
	double limit;
	bool is_relative; /* the limit is on the change from the reference */
	bool is_percent, is_time;
};

typedef VEC(struct budget) budgets;

int budgets_parse(budgets *list, const char *text, struct error *error);
/* Once the comparison has started: whether each can be judged at all. */
int budgets_check(const budgets *list, const struct comparison *comparison, struct error *error);

struct verdicts {
	notices broken, unknown;
	const struct budget *first_broken; /* or NULL */
	bool needs_runs;                   /* a mean is past its budget, and more runs may show that it is no chance */
};

/* Once it is settled, for each command but the reference. */
struct verdicts budgets_judge(const budgets *list, const struct comparison *comparison);
void verdicts_free(struct verdicts *verdicts);
void budgets_free(budgets *list);
