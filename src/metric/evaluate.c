/* A metric on one row, from inputs that cover the same time. */
#include "base/clock.h"
#include "metric/metric.h"

#include <math.h>

struct inputs {
	double values[EXPR_INPUTS_MAX];
	enum count_state state;
	bool uneven; /* some cover less of the time than others, so their ratio would mean nothing */
};

/* Adds what the row has on one core type, or on TYPE_ALL. */
static void inputs_add(struct inputs *inputs, const struct report *report, const struct row *row,
                       const struct bound_expr *bound, int type)
{
	bool partial = false, whole = false, is_rate = false;

	for (size_t i = 0; i < bound->expr.inputs.n; i++) {
		int m = bound->members[i];

		if (m == INPUT_ELAPSED) {
			inputs->values[i] = (double)report->interval_ns / NS_PER_SECOND;
			is_rate = true;
		} else if (m == INPUT_CPU_TIME) {
			inputs->values[i] +=
				(double)(type == TYPE_ALL ? row->cpu_ns : row->type_ns[type]) / NS_PER_SECOND;
			whole = true;
		} else if (report->layout->members.at[m].kind == MEMBER_DURATION) {
			inputs->values[i] = (double)report->interval_ns;
			is_rate = true;
		} else {
			const struct count *count = report_count(report, row, m, type);

			inputs->values[i] += (double)count->value * report->layout->members.at[m].scale;
			inputs->state = MAX(inputs->state, count->state);
			partial |= count->state == COUNT_PARTIAL;
			whole |= count->state == COUNT_COUNTED || count->state == COUNT_SCALED;
		}
	}
	if (is_rate && row->is_skewed && inputs->state == COUNT_COUNTED)
		inputs->state = COUNT_SCALED;
	inputs->uneven |= partial && whole;
}

static struct inputs inputs_on(const struct report *report, const struct row *row, const struct bound_expr *bound,
                               int type)
{
	struct inputs inputs;

	memset(inputs.values, 0, bound->expr.inputs.n * sizeof(double));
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
                                    const struct bound_expr *bound, int type)
{
	struct inputs inputs = inputs_on(report, row, bound, type);
	/* Inputs that name different core types, as "cpu_core/cycles/" + "cpu_atom/cycles/", are meant to differ. */
	bool usable = bound->types ? is_usable(&inputs, metric) : count_has_value(inputs.state);

	return (struct metric_value){ usable ? expr_evaluate(&bound->expr, inputs.values) : NAN, inputs.state };
}

static bool is_same_formula(const struct bound_expr *a, const struct bound_expr *b)
{
	return expr_same_steps(&a->expr, &b->expr) &&
	       memcmp(a->members, b->members, a->expr.inputs.n * sizeof(int)) == 0;
}

/* CPUs count while they are idle too, so a row with no CPU time at all goes by the time that its group had. */
static uint64_t weight_on(const struct report *report, const struct row *row, const struct metric *metric, int type)
{
	for (int each = 0; each < report->layout->n_types; each++)
		if (row->type_ns[each])
			return row->type_ns[type];
	return report_coverage(report, row, metric->group, type)->time.enabled;
}

/*
 * The rule for a row that ran on several core types. Where they have the same formula, it is worked out from the sums
 * of the inputs. Else it is the mean of their values, weighted by each type's share of the row's CPU time. A type on
 * which it cannot be worked out is left out, and makes the result partial.
 */
static struct metric_value merge_types(const struct report *report, const struct row *row, const struct metric *metric)
{
	const struct bound_expr *first = NULL;
	struct inputs summed = { 0 };
	double weighted = 0, weights = 0;
	unsigned states = 0;
	bool differ = false;

	for (int type = 0; type < report->layout->n_types; type++) {
		if (metric->by_type[type] < 0) {
			if (row->type_ns[type] || report_coverage(report, row, metric->group, type)->time.enabled)
				states |= COUNT_BIT(COUNT_UNSUPPORTED);
			continue;
		}

		const struct bound_expr *bound = &metric->exprs.at[metric->by_type[type]];
		struct inputs inputs = inputs_on(report, row, bound, type);

		states |= COUNT_BIT(inputs.state);
		if (!is_usable(&inputs, metric) || inputs.state < COUNT_COUNTED)
			continue;
		states |= COUNT_BIT(COUNT_COUNTED);
		first = first ?: bound;
		differ |= !is_same_formula(first, bound);
		inputs_add(&summed, report, row, bound, type);

		uint64_t weight = weight_on(report, row, metric, type);

		weighted += weight ? (double)weight * expr_evaluate(&bound->expr, inputs.values) : 0;
		weights += (double)weight;
	}

	double value = !first ? NAN : differ ? weighted / weights : expr_evaluate(&first->expr, summed.values);

	return (struct metric_value){ isfinite(value) ? value : NAN, count_state_merge(states) };
}

struct metric_value metric_evaluate(const struct report *report, const struct row *row, const struct metric *metric,
                                    int type)
{
	int chosen = metric->by_type[MAX(type, 0)];

	if (type != TYPE_ALL && chosen < 0)
		return (struct metric_value){ NAN, MAX(COUNT_UNSUPPORTED,
			                               report_coverage(report, row, metric->group, type)->state) };
	for (int other = 1; type == TYPE_ALL && other < report->layout->n_types; other++)
		if (metric->by_type[other] != chosen)
			return merge_types(report, row, metric);
	return value_on(report, row, metric, &metric->exprs.at[MAX(chosen, 0)], type);
}
