#include "finding/judge.h"

#include <strings.h>

/* A row that ran for one part in so many of the interval is worth a word if it cannot be judged. */
#define BUSY_PARTS 10
/* A value from partial counts is said as its lower bound, unless its bounds are within this share of it. */
#define SPOKEN_WIDTH_MOST 0.1

struct formula {
	struct expr expr; /* borrowed */
	VEC(struct rule_input) inputs;
};

struct test {
	struct formula time, when;
};

static struct formula look_up(const struct report *report, const struct expr *expr)
{
	struct formula formula = { .expr = *expr };

	vec_each(input, &expr->inputs)
		*vec_push(&formula.inputs) = input_find(report, input->name);
	return formula;
}

/* What was wrong with the inputs of formulas. */
struct input_gap {
	enum lack lack; /* of the first that is lacking; the result is then not known, whatever the others come to */
	const char *lacking;  /* its name */
	enum lack partial_by; /* the gravest, of those that are partial */
	const char *partial;  /* its name */
};

static struct bounds evaluate(const struct analysis *analysis, const struct match *match, const struct formula *formula,
                              struct input_gap *gap)
{
	struct bounds values[EXPR_INPUTS_MAX];

	vec_each(input, &formula->inputs) {
		struct input_value value = { 0 };

		if (strcasecmp(input->name, "share") == 0)
			value.bounds = bounds_apply('/', match->time, match->life);
		else
			value = input_value(analysis, match->row, input);
		if (value.lack) {
			*gap = (struct input_gap){ .lack = value.lack, .lacking = input->name };
			return BOUNDS_UNKNOWN;
		}
		if (value.partial_by > gap->partial_by) {
			gap->partial_by = value.partial_by;
			gap->partial = input->name;
		}
		values[input - formula->inputs.at] = value.bounds;
	}
	return bounds_evaluate(&formula->expr, values);
}

struct bounds judge_formula(const struct analysis *analysis, const struct match *match, const struct expr *expr)
{
	struct formula formula = look_up(analysis_report(analysis, match->row), expr);
	struct input_gap gap = { 0 };
	struct bounds result = evaluate(analysis, match, &formula, &gap);
	bool is_vague = result.high - result.low > SPOKEN_WIDTH_MOST * fabs(result.value);

	vec_free(&formula.inputs);
	if (!gap.partial || !is_vague)
		return result;
	return result.low > 0 ? (struct bounds){ result.low, result.low, result.high } : BOUNDS_UNKNOWN;
}

/* Gives what kept the row from being judged by this test, if anything. */
static struct judgement apply_test(const struct analysis *analysis, const struct test *test, struct match *match,
                                   bool *holds)
{
	struct input_gap gap = { 0 };

	match->time = evaluate(analysis, match, &test->time, &gap);

	struct bounds when = gap.lack ? BOUNDS_UNKNOWN : evaluate(analysis, match, &test->when, &gap);

	*holds = !gap.lack && bounds_surely_true(when) && match->time.low > 0;
	if (!*holds && gap.partial && !bounds_surely_false(when))
		return (struct judgement){ .lack = gap.partial_by, .lacking = gap.partial };
	return (struct judgement){ .lack = gap.lack, .lacking = gap.lacking };
}

/*
 * By the first test for which the row has values. Gives what is lacking most, if there is no such test. A later test
 * is cruder, and so cannot rule out what uncertain counts have left open.
 */
static struct judgement judge_row(const struct analysis *analysis, const struct test *tests, size_t n_tests,
                                  struct match *match, bool *holds)
{
	struct judgement worst = { 0 };

	*holds = false;
	match->life = input_life(analysis, match->row);
	for (match->test = 0; match->test < n_tests; match->test++) {
		struct judgement gap = apply_test(analysis, &tests[match->test], match, holds);

		if (!gap.lack)
			return !*holds && worst.lack == LACK_CERTAINTY ? worst : gap;
		worst = gap.lack >= worst.lack ? gap : worst;
	}
	return worst;
}

/* It goes by the name, so that a replay leaves out what the live run did. */
static bool is_observer(const struct report *report, const struct row *row)
{
	return strcmp(row->name, "grouptop") == 0 && report->rows.n > 1;
}

struct judgement judge_rows(const struct analysis *analysis, const struct rule *rule, const struct report *report)
{
	size_t n_tests = rule->tests.n;
	struct test *tests = mem_alloc(n_tests, sizeof(*tests));
	bool holds, any_judged = false;

	for (size_t i = 0; i < n_tests; i++)
		tests[i] = (struct test){ look_up(report, rule->tests.at[i].time),
			                  look_up(report, rule->tests.at[i].when) };

	struct judgement of_total =
		judge_row(analysis, tests, n_tests, &(struct match){ .row = &report->total }, &holds);
	struct judgement result = { 0 };

	vec_each(row, &report->rows) {
		if (!analysis_judges(row) || row->is_kernel || is_observer(report, row))
			continue;

		struct match match = { .row = row };
		struct judgement gap = judge_row(analysis, tests, n_tests, &match, &holds);

		if (holds)
			*vec_push(&result.matches) = match;
		any_judged |= !gap.lack && row->cpu_ns;
		if (gap.lack > result.lack &&
		    (gap.lack == LACK_REASONS || row->cpu_ns >= report->interval_ns / BUSY_PARTS)) {
			result.lack = gap.lack;
			result.lacking = gap.lacking;
		}
	}
	/* What next to nothing ran in has too little evidence, and nothing at stake either. */
	if (!result.lack && !any_judged && of_total.lack != LACK_CERTAINTY) {
		result.lack = of_total.lack;
		result.lacking = of_total.lacking;
	}
	for (size_t i = 0; i < n_tests; i++) {
		vec_free(&tests[i].time.inputs);
		vec_free(&tests[i].when.inputs);
	}
	free(tests);
	return result;
}
