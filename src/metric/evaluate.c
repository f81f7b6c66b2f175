/* report_metric: a formula on one row, from inputs that cover the same time. */
#include "base/clock.h"
#include "frame/report.h"
#include "metric/metric.h"

#include <math.h>

struct inputs {
	double values[FORMULA_INPUTS_MAX];
	enum count_state state;
	bool uneven; /* some cover less of the time than others, so their ratio would mean nothing */
};

/* Adds what the row has on one core type, or on TYPE_ALL. */
static void inputs_add(struct inputs *inputs, const struct report *report, const struct row *row,
                       const struct bound_formula *bound, int type)
{
	bool partial = false, whole = false;

	for (size_t i = 0; i < bound->formula.inputs.n; i++) {
		int m = bound->members[i];

		if (m == INPUT_ELAPSED) {
			inputs->values[i] = (double)report->interval_ns / NS_PER_SECOND;
		} else if (m == INPUT_CPU_TIME) {
			inputs->values[i] +=
				(double)(type == TYPE_ALL ? row->cpu_ns : row->type_ns[type]) / NS_PER_SECOND;
			whole = true;
		} else if (report->layout->members.at[m].kind == MEMBER_DURATION) {
			inputs->values[i] = (double)report->interval_ns;
		} else {
			const struct count *count = report_count(report, row, m, type);

			inputs->values[i] += (double)count->value * report->layout->members.at[m].scale;
			inputs->state = MAX(inputs->state, count->state);
			partial |= count->state == COUNT_PARTIAL;
			whole |= count->state == COUNT_COUNTED || count->state == COUNT_SCALED;
		}
	}
	inputs->uneven |= partial && whole;
}

static struct inputs inputs_on(const struct report *report, const struct row *row, const struct bound_formula *bound,
                               int type)
{
	struct inputs inputs;

	memset(inputs.values, 0, bound->formula.inputs.n * sizeof(double));
	inputs.state = COUNT_IDLE;
	inputs.uneven = false;
	inputs_add(&inputs, report, row, bound, type);
	return inputs;
}

static bool is_usable(const struct inputs *inputs, const struct metric *metric)
{
	return count_has_value(inputs->state) && !inputs->uneven &&
	       !(metric->crosses_groups && inputs->state == COUNT_PARTIAL);
}

static struct metric_value value_on(const struct report *report, const struct row *row, const struct metric *metric,
                                    const struct bound_formula *bound, int type)
{
	struct inputs inputs = inputs_on(report, row, bound, type);
	/* Inputs that each name another core type, as in "cpu_core/cycles/" + "cpu_atom/cycles/", are meant to differ.
	 */
	bool usable = bound->types ? is_usable(&inputs, metric) : count_has_value(inputs.state);

	return (struct metric_value){ usable ? formula_evaluate(&bound->formula, inputs.values) : NAN, inputs.state };
}

/* Over the core types on which it can be worked out: from summed inputs, or else from summed dividends and divisors. */
static struct metric_value merge_types(const struct report *report, const struct row *row, const struct metric *metric)
{
	const struct metric_formulas *formulas = metric->formulas;
	const struct bound_formula *only = NULL;
	struct inputs summed = { 0 };
	enum count_state state = COUNT_IDLE, gap = COUNT_IDLE;
	double dividends = 0, divisors = 0, dividend, divisor;
	bool differ = false;

	for (int type = 0; type < report->layout->n_types; type++) {
		if (formulas->by_type[type] < 0) {
			if (row->type_ns[type] || report_coverage(report, row, metric->group, type)->time.enabled)
				gap = MAX(gap, COUNT_UNSUPPORTED);
			continue;
		}

		const struct bound_formula *bound = &formulas->all.at[formulas->by_type[type]];
		struct inputs inputs = inputs_on(report, row, bound, type);

		if (!is_usable(&inputs, metric)) {
			gap = MAX(gap, inputs.state);
			continue;
		}
		state = MAX(state, inputs.state);
		if (inputs.state < COUNT_COUNTED)
			continue;
		differ |= only && only != bound;
		only = bound;
		inputs_add(&summed, report, row, bound, type);
		if (!formula_quotient(&bound->formula, inputs.values, &dividend, &divisor))
			dividend = divisor = NAN;
		dividends += dividend;
		divisors += divisor;
	}
	if (!only)
		return (struct metric_value){ NAN, MAX(state, gap) };

	double value = differ ? dividends / divisors : formula_evaluate(&only->formula, summed.values);

	return (struct metric_value){ isfinite(value) ? value : NAN, gap == COUNT_IDLE ? state : COUNT_PARTIAL };
}

struct metric_value report_metric(const struct report *report, const struct row *row, const struct metric *metric,
                                  int type)
{
	const struct metric_formulas *formulas = metric->formulas;
	int chosen = formulas->by_type[MAX(type, 0)];

	if (type != TYPE_ALL) {
		if (chosen >= 0)
			return value_on(report, row, metric, &formulas->all.at[chosen], type);
		return (struct metric_value){ NAN, MAX(COUNT_UNSUPPORTED,
			                               report_coverage(report, row, metric->group, type)->state) };
	}
	for (type = 1; type < report->layout->n_types; type++)
		if (formulas->by_type[type] != chosen)
			return merge_types(report, row, metric);
	return value_on(report, row, metric, &formulas->all.at[MAX(chosen, 0)], TYPE_ALL);
}
