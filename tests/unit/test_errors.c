/* Errors of scaled values and of formulas over them, on frames made by hand. */
#include "frame/check.h"
#include "frame/sum.h"
#include "metric/metric.h"
#include "table/number.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define SUBINTERVAL_NS 100000000
#define RATE 1e6 /* events in the half of a subinterval for which a group runs */

/* Each is {cycles,instructions}. */
static struct frame *frame_of_groups(int n_groups)
{
	struct member members[] = { { "cycles", "cycles", "", 1, .user = true },
		                    { "instructions", "instructions", "", 1, .user = true } };
	struct layout *layout = layout_new();

	layout->n_types = 1;
	layout->types[0] = mem_strdup("cpu");
	for (int g = 0; g < n_groups; g++)
		layout_add_group(layout, (char[]){ (char)('a' + g), '\0' }, GROUP_CORE, members, 2);

	struct frame *frame = frame_new(layout, SOURCE_BPF);

	layout_unref(layout);
	frame->interval_ns = (uint64_t)SUBINTERVALS * SUBINTERVAL_NS;
	return frame;
}

static struct frame *new_frame(void)
{
	return frame_of_groups(2);
}

/* The group runs for half of it. `instructions` is its witness. */
static void add(struct frame *frame, int tid, size_t group, unsigned number, double cycles, double instructions)
{
	struct slice *slice = frame_add_slice(frame, (struct slice_key){ .pid = 1, .tid = tid, .cpu = -1 });
	const struct subinterval *subinterval = frame_add_subinterval(frame, slice, number);
	const uint64_t counts[] = { (uint64_t)cycles, (uint64_t)instructions };

	slice_times(frame, slice)[group].enabled += SUBINTERVAL_NS;
	slice_times(frame, slice)[group].running += SUBINTERVAL_NS / 2;
	subinterval_samples(frame, subinterval)[group].running += SUBINTERVAL_NS / 2;
	subinterval_samples(frame, subinterval)[group].witness += counts[1];
	for (size_t m = 0; m < 2; m++) {
		slice_counts(frame, slice)[2 * group + m] += counts[m];
		subinterval_counts(frame, subinterval)[2 * group + m] += counts[m];
	}
}

static struct count total(struct frame *frame, int member)
{
	struct report *report = report_build(frame, NULL, &(struct query){ .view = VIEW_THREAD });
	struct count count = *report_count(report, &report->total, member, TYPE_ALL);

	report_free(report);
	return count;
}

static double share(struct count count)
{
	return (double)count.error / (double)count.value;
}

/* Between a half and one and a half times the rate. */
static double noisy(unsigned short seed[3])
{
	return RATE * (0.5 + erand48(seed));
}

static void the_truth_is_within_the_error_19_times_in_20(void **unused)
{
	unsigned short seed[3] = { 1, 2, 3 };
	int inside[2] = { 0 }, runs = 2000;

	(void)unused;
	/* One long task, and a short one in each subinterval. */
	for (int run = 0; run < 2 * runs; run++) {
		struct frame *frame = new_frame();

		for (unsigned i = 0; i < SUBINTERVALS; i++)
			add(frame, run % 2 ? 1 + (int)i : 1, 0, i, noisy(seed), 1);

		struct count count = total(frame, 0);

		assert_int_equal(count.evidence, EVIDENCE_ENOUGH);
		inside[run % 2] += fabs((double)count.value - 2 * SUBINTERVALS * RATE) <= (double)count.error;
		frame_unref(frame);
	}
	assert_in_range(inside[0], runs * 93 / 100, runs * 97 / 100);
	assert_in_range(inside[1], runs * 93 / 100, runs * 97 / 100);
}

static void rows_that_move_together_add_their_errors_and_intervals_average_them(void **unused)
{
	unsigned short seed[3] = { 4, 5, 6 };
	struct frame *one = new_frame(), *alike = new_frame(), *opposed = new_frame(), *sum = NULL;

	(void)unused;
	for (unsigned i = 0; i < SUBINTERVALS; i++) {
		double cycles = noisy(seed);

		add(one, 1, 0, i, cycles, 1);
		add(alike, 1, 0, i, cycles, 1);
		add(alike, 2, 0, i, cycles, 1);
		add(opposed, 1, 0, i, cycles, 1);
		add(opposed, 2, 0, i, 2 * RATE - cycles, 1);
	}
	assert_true(share(total(one, 0)) > 0.1 && fabs(share(total(alike, 0)) - share(total(one, 0))) < 1e-4);
	assert_true(share(total(opposed, 0)) < 0.01);
	for (int n = 0; n < 100; n++) {
		struct frame *frame = new_frame();

		for (unsigned i = 0; i < SUBINTERVALS; i++)
			add(frame, 1, 0, i, noisy(seed), 1);
		frame_sum_add(&sum, frame, 0);
		frame_unref(frame);
	}
	assert_true(share(total(sum, 0)) > 0.01 && share(total(sum, 0)) < 0.04);
	frame_unref(one);
	frame_unref(alike);
	frame_unref(opposed);
	frame_unref(sum);
}

static void a_short_task_a_burst_and_an_event_never_seen_get_no_narrow_bar(void **unused)
{
	struct frame *brief = new_frame(), *burst = new_frame();

	(void)unused;
	for (unsigned i = 0; i < SUBINTERVALS; i++) {
		add(brief, 1, 0, i % 3, RATE, RATE);
		add(burst, 1, 0, i, i == 4 ? RATE : 1, 0);
	}
	assert_true(total(brief, 0).evidence == EVIDENCE_TOO_LITTLE && share(total(brief, 0)) >= 0.5);
	assert_true(total(burst, 0).evidence == EVIDENCE_TOO_LITTLE && share(total(burst, 0)) >= 1);
	assert_true(total(burst, 1).evidence == EVIDENCE_TOO_LITTLE && total(burst, 1).error == COUNT_UNKNOWN);
	frame_unref(brief);
	frame_unref(burst);
}

static void witnesses_that_disagree_make_every_member_biased(void **unused)
{
	(void)unused;
	for (int percent = 101; percent <= 121; percent += 20) {
		struct frame *frame = new_frame();

		for (unsigned i = 0; i < SUBINTERVALS; i++) {
			add(frame, 1, 0, i, RATE, RATE);
			add(frame, 1, 1, i, RATE, RATE * percent / 100);
		}
		frame_check(frame, false);
		assert_int_equal(frame->notices.n, percent > 110);
		assert_int_equal(total(frame, 0).evidence, percent > 110 ? EVIDENCE_BIASED : EVIDENCE_ENOUGH);
		assert_int_equal(share(total(frame, 0)) > 0.18, percent > 110);
		frame_unref(frame);
	}
}

static void many_witnesses_seldom_disagree_by_chance(void **unused)
{
	unsigned short seed[3] = { 7, 8, 9 };
	int biased[2] = { 0 }, runs = 300, n_groups = 16;

	(void)unused;
	/* In every other run, one group sees a phase with three times the rate. */
	for (int run = 0; run < 2 * runs; run++) {
		struct frame *frame = frame_of_groups(n_groups);

		for (int g = 0; g < n_groups; g++)
			for (unsigned i = 0; i < SUBINTERVALS; i++)
				add(frame, 1, (size_t)g, i, RATE, noisy(seed) + (run % 2 && !g ? 2 * RATE : 0));
		biased[run % 2] += total(frame, 0).evidence == EVIDENCE_BIASED;
		frame_unref(frame);
	}
	assert_in_range(biased[0], 0, runs / 100);
	assert_int_equal(biased[1], runs);
}

static double error_of(struct frame *frame, const char *formula)
{
	metric_defs defs = { 0 };
	struct error error;
	metrics bound;
	double found = NAN;

	assert_int_equal(metric_defs_parse(&defs, formula, &error), 0);
	assert_int_equal(metrics_bind(&bound, &defs, frame->layout, false, &error), 0);

	struct report *report = report_build(frame, &bound, &(struct query){ .view = VIEW_THREAD });

	vec_each(metric, &bound)
		if (metric->group == 0 && strcmp(metric->name, "x") == 0)
			found = metric_error(report, &report->total, metric, TYPE_ALL).error;
	report_free(report);
	metrics_free(&bound);
	metric_defs_free(&defs);
	return found;
}

static void a_formula_has_the_errors_of_its_inputs_unless_they_cancel(void **unused)
{
	unsigned short seed[3] = { 7, 8, 9 };
	struct frame *frame = new_frame();

	(void)unused;
	for (unsigned i = 0; i < SUBINTERVALS; i++) {
		double cycles = noisy(seed);

		add(frame, 1, 0, i, cycles, 2 * cycles);
	}

	double error = (double)total(frame, 0).error;

	assert_true(fabs(error_of(frame, "x=3*cycles") / error - 3) < 0.01);
	assert_true(fabs(error_of(frame, "x=cycles+instructions") / error - 3) < 0.01);
	assert_true(share(total(frame, 0)) > 0.1 && error_of(frame, "x=instructions/cycles") < 0.025);
	frame_unref(frame);
}

static void a_number_keeps_no_figure_after_the_first_that_its_error_moves(void **unused)
{
	static const struct {
		struct number exact;
		double error;
		const char *shown;
	} cases[] = {
		{ { "1.23G" }, 0.005, "1.23G" }, { { "1.23G" }, 0.05, "1.23G" }, { { "1.23G" }, 0.1, "1.2G" },
		{ { "1.63G" }, 0.9, "2G" },      { { "456M" }, 0.05, "460M" },   { { "456M" }, 40, "500M" },
		{ { "2.50Ek" }, 0.1, "2.5Ek" },  { { "-78.4" }, 0.02, "-78" },   { { "12.3ms" }, 0.1, "12ms" },
		{ { "3e-5" }, 0.5, "3e-5" },     { { "0.00" }, 0.5, "0.00" },    { { "1.23" }, NAN, "1.23" },
	};

	(void)unused;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(number_within(cases[i].exact, cases[i].error).text, cases[i].shown);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_truth_is_within_the_error_19_times_in_20),
		cmocka_unit_test(rows_that_move_together_add_their_errors_and_intervals_average_them),
		cmocka_unit_test(a_short_task_a_burst_and_an_event_never_seen_get_no_narrow_bar),
		cmocka_unit_test(witnesses_that_disagree_make_every_member_biased),
		cmocka_unit_test(many_witnesses_seldom_disagree_by_chance),
		cmocka_unit_test(a_formula_has_the_errors_of_its_inputs_unless_they_cancel),
		cmocka_unit_test(a_number_keeps_no_figure_after_the_first_that_its_error_moves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
