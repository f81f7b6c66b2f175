/* Formulas over bounds, and the steadiness of findings from one interval to the next. */
#include "finding/debounce.h"

#include "base/clock.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TRIALS 2000

static double uniform(unsigned *seed, double low, double high)
{
	return low + (high - low) * rand_r(seed) / RAND_MAX;
}

/* Whatever the truth within the inputs' bounds, the formula's is within those of the result. */
static void test_bounds_hold_the_truth(void **state)
{
	static const char *const formulas[] = { "a + b - c",         "a*b/c",        "-a*(b - c)",
		                                "min(a, b) > c",     "max(a, c)/b",  "a > b & b < c",
		                                "a < 0 | b > c",     "round(a) - b", "a if b > 0 else c",
		                                "d_ratio(a, b) + c", "a % b + c",    "(a > 1) ^ (b > c)" };
	unsigned seed = 29;

	(void)state;
	for (size_t f = 0; f < ARRAY_SIZE(formulas); f++) {
		struct expr expr;
		struct error error;
		int n_bounded = 0;

		assert_int_equal(expr_parse(&expr, formulas[f], false, NULL, NULL, &error), 0);
		for (int trial = 0; trial < TRIALS; trial++) {
			struct bounds inputs[3];
			double truths[3];

			for (int i = 0; i < 3; i++) {
				double value = uniform(&seed, -5, 5),
				       error_of = rand_r(&seed) % 3 ? uniform(&seed, 0, 2) : 0;

				inputs[i] = (struct bounds){ value, value - error_of,
					                     rand_r(&seed) % 8 ? value + error_of : INFINITY };
				truths[i] = uniform(&seed, inputs[i].low, fmin(inputs[i].high, 50));
			}

			struct bounds result = bounds_evaluate(&expr, inputs);
			double truth = expr_evaluate(&expr, truths);

			assert_true(isnan(truth) || (truth >= result.low - 1e-9 && truth <= result.high + 1e-9));
			n_bounded += isfinite(result.low) && isfinite(result.high);
		}
		assert_true(n_bounded > TRIALS / 40);
		expr_free(&expr);
	}
}

static void test_a_lower_bound_proves_only_that_it_is_more(void **state)
{
	struct bounds partial = { 30, 30, INFINITY };

	(void)state;
	assert_true(bounds_surely_true(bounds_apply('>', partial, bounds_exact(20))));
	assert_false(bounds_surely_true(bounds_apply('<', partial, bounds_exact(1000))));
	assert_false(bounds_surely_true(bounds_apply('>', BOUNDS_UNKNOWN, bounds_exact(-1))));
}

/* Each letter is a finding of one thread, with as many threads' time at stake as the digit after it. */
static const char *shown_after(struct debounce *debounce, const char *seen)
{
	static const struct rule rule;
	static char shown[8];
	struct findings findings = { 0 };

	for (; *seen; seen += 2) {
		struct finding *finding = vec_push(&findings.list);

		*finding = (struct finding){ .rule = &rule,
			                     .text = mem_strndup(seen, 1),
			                     .task.tid = *seen,
			                     .cause_key = (uint64_t)*seen,
			                     .time_ns = (seen[1] - '0') * (double)NS_PER_SECOND };
		*vec_push(&finding->tids) = (unsigned char)*seen;
	}
	debounce_add(debounce, &findings, NS_PER_SECOND);
	findings_free(&findings);
	memset(shown, 0, sizeof(shown));
	for (size_t i = 0; i < debounce->n_shown; i++)
		shown[i] = *debounce->all.at[i].finding.text;
	return shown;
}

static void test_findings_neither_flicker_nor_swap_places(void **state)
{
	static const char *const steps[][2] = {
		{ "a5", "" },    { "", "" },       { "", "" },       { "", "" },       { "a5", "" },
		{ "a5b4", "a" }, { "b5a4", "ab" }, { "a5b4", "ab" }, { "b5a4", "ab" }, { "b9a2", "ba" },
		{ "b9", "ba" },  { "b9a2", "ba" }, { "b9", "ba" },   { "b9", "ba" },   { "b9", "b" },
	};
	struct debounce debounce = { 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		assert_string_equal(shown_after(&debounce, steps[i][0]), steps[i][1]);
	debounce_free(&debounce);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_bounds_hold_the_truth),
		cmocka_unit_test(test_a_lower_bound_proves_only_that_it_is_more),
		cmocka_unit_test(test_findings_neither_flicker_nor_swap_places),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
