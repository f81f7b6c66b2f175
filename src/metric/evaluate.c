/* A metric on one row, from inputs that cover the same time. */
#include "base/clock.h"
#include "metric/metric.h"

#include <math.h>

/* Intel's top-down register has steps of 0.4 points. */
#define SHARE_SLACK 0.5

/* For a derivative: the step, as a share of the error. */
#define STEP 1e-3

/* The row, perhaps with its counts moved a step: all along one residual, or one member along the rest of its error. */
struct point {
	const struct report *report;
	const struct row *row;
	int residual, member; /* or -1 */
};

struct inputs {
	double values[EXPR_INPUTS_MAX];
	enum count_state state;
	bool uneven;  /* some cover less of the time than others, so their ratio would mean nothing */
	bool unknown; /* all that is known of a counter is that it is at least 0 */
};

static void inputs_start(struct inputs *inputs, size_t n)
{
	memset(inputs->values, 0, n * sizeof(double));
	inputs->state = COUNT_IDLE;
	inputs->uneven = inputs->unknown = false;
}

static double count_at(const struct point *point, int m, int type)
{
	const struct count *count = report_count(point->report, point->row, m, type);
	const struct residuals *residuals = report_residuals(point->report, point->row, m, type);
	double step = residuals && point->residual >= 0 ? residuals->of[point->residual] : 0;

	if (m == point->member && count->state == COUNT_SCALED && count->error != COUNT_UNKNOWN)
		step = (double)count->error - residuals_size(residuals);
	return (double)count->value + STEP * step;
}

/* Adds what the row has on one core type, or on TYPE_ALL. What has no value is NaN. */
static void inputs_add(struct inputs *inputs, const struct point *point, const struct expr *expr, const int *members,
                       int type)
{
	const struct report *report = point->report;
	const struct row *row = point->row;
	bool partial = false, whole = false, is_rate = false;

	for (size_t i = 0; i < expr->inputs.n; i++) {
		int m = members[i];

		if (m == INPUT_MISSING || (m == INPUT_CPU_TIME && report->layout->lacks_times)) {
			inputs->values[i] = NAN;
		} else if (m == INPUT_ELAPSED) {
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
			double scale = expr->inputs.at[i].is_vendor ? 1 : report->layout->members.at[m].scale;

			inputs->values[i] += count_has_value(count->state) ? count_at(point, m, type) * scale : NAN;
			inputs->state = MAX(inputs->state, count->state);
			inputs->unknown |= count->state == COUNT_PARTIAL && count->value == 0 &&
			                   report->layout->members.at[m].kind == MEMBER_COUNTER;
			partial |= count->state == COUNT_PARTIAL;
			whole |= count->state == COUNT_COUNTED || count->state == COUNT_SCALED;
		}
	}
	if (is_rate && row->is_skewed && inputs->state == COUNT_COUNTED)
		inputs->state = COUNT_SCALED;
	inputs->uneven |= partial && whole;
}

static void inputs_on(struct inputs *inputs, const struct point *point, const struct bound_expr *bound, int type)
{
	inputs_start(inputs, bound->expr.inputs.n);
	inputs_add(inputs, point, &bound->expr, bound->members, type);
	if (bound->def.only_total && (point->row != &point->report->total || point->report->within.kind != ROW_TOTAL))
		inputs->state = MAX(inputs->state, COUNT_UNSUPPORTED);
	/* A constant is as sure as can be. */
	if (!bound->expr.inputs.n && bound->def.is_vendor)
		inputs->state = MAX(inputs->state, COUNT_COUNTED);
	if (bound->expr.is_estimate && inputs->state == COUNT_COUNTED)
		inputs->state = COUNT_SCALED;
}

static bool is_usable(const struct inputs *inputs, const struct bound_expr *bound)
{
	return count_has_value(inputs->state) && !inputs->uneven && !inputs->unknown &&
	       !(bound->crosses_groups && inputs->state == COUNT_PARTIAL);
}

static double work_out(const struct bound_expr *bound, const struct inputs *inputs)
{
	double value = expr_evaluate(&bound->expr, inputs->values) * bound->scale;

	return isfinite(value) ? value : NAN;
}

static struct metric_value value_on(const struct point *point, const struct bound_expr *bound, int type)
{
	struct inputs inputs;

	inputs_on(&inputs, point, bound, type);

	/* Inputs that name different core types, as "cpu_core/cycles/" + "cpu_atom/cycles/", are meant to differ. */
	bool usable = bound->types ? is_usable(&inputs, bound) : count_has_value(inputs.state);

	return (struct metric_value){ usable ? work_out(bound, &inputs) : NAN, inputs.state };
}

static bool is_same_formula(const struct bound_expr *a, const struct bound_expr *b)
{
	return expr_same_steps(&a->expr, &b->expr) && a->scale == b->scale &&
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
static struct metric_value merge_types(const struct point *point, const struct metric *metric)
{
	const struct report *report = point->report;
	const struct row *row = point->row;
	const struct bound_expr *first = NULL;
	struct inputs summed, inputs;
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

		inputs_on(&inputs, point, bound, type);
		states |= COUNT_BIT(inputs.state);
		if (!is_usable(&inputs, bound) || inputs.state < COUNT_COUNTED)
			continue;
		states |= COUNT_BIT(COUNT_COUNTED);
		if (!first)
			inputs_start(&summed, bound->expr.inputs.n);
		first = first ?: bound;
		differ |= !is_same_formula(first, bound);
		if (!differ)
			inputs_add(&summed, point, &bound->expr, bound->members, type);

		uint64_t weight = weight_on(report, row, metric, type);

		weighted += weight ? (double)weight * work_out(bound, &inputs) : 0;
		weights += (double)weight;
	}

	double value = !first ? NAN : differ ? weighted / weights : work_out(first, &summed);

	return (struct metric_value){ isfinite(value) ? value : NAN, count_state_merge(states) };
}

static struct metric_value evaluate_at(const struct point *point, const struct metric *metric, int type)
{
	const struct report *report = point->report;
	int chosen = metric->by_type[MAX(type, 0)];

	if (type != TYPE_ALL && chosen < 0)
		return (struct metric_value){
			NAN, MAX(COUNT_UNSUPPORTED, report_coverage(report, point->row, metric->group, type)->state)
		};
	for (int other = 1; type == TYPE_ALL && other < report->layout->n_types; other++)
		if (metric->by_type[other] != chosen)
			return merge_types(point, metric);
	return value_on(point, &metric->exprs.at[MAX(chosen, 0)], type);
}

struct metric_value metric_evaluate(const struct report *report, const struct row *row, const struct metric *metric,
                                    int type)
{
	return evaluate_at(&(struct point){ report, row, -1, -1 }, metric, type);
}

static bool comes_earlier(const struct metric *metric, const struct bound_expr *bound, size_t input)
{
	for (const struct bound_expr *other = metric->exprs.at; other <= bound; other++)
		for (size_t i = 0; i < (other == bound ? input : other->expr.inputs.n); i++)
			if (other->members[i] == bound->members[input])
				return true;
	return false;
}

/* Whether a formula with an estimate in it has a part in the value. */
static bool rests_on_estimate(const struct point *point, const struct metric *metric, int type)
{
	for (int each = 0; each < point->report->layout->n_types; each++) {
		const struct bound_expr *bound =
			metric->by_type[each] < 0 ? NULL : &metric->exprs.at[metric->by_type[each]];

		if (!bound || !bound->expr.is_estimate || (type != TYPE_ALL && type != each))
			continue;
		/* One formula for all core types is worked out once, perhaps from counts of no core type. */
		if (metric->exprs.n == 1 || value_on(point, bound, each).state == COUNT_SCALED)
			return true;
	}
	return false;
}

/* To the first order. Inputs that move together, as those of one group do, cancel in a ratio. */
struct metric_error metric_error_or_guess(const struct report *report, const struct row *row,
                                          const struct metric *metric, int type)
{
	struct metric_value at = metric_evaluate(report, row, metric, type);
	enum evidence worst = EVIDENCE_ENOUGH;
	double squares = 0, margin = 0, doubted = 0;
	bool is_known = false;

	if (at.state != COUNT_SCALED || isnan(at.value))
		return (struct metric_error){ NAN, EVIDENCE_ENOUGH };
	if (rests_on_estimate(&(struct point){ report, row, -1, -1 }, metric, type))
		return (struct metric_error){ NAN, EVIDENCE_ASSUMED };
	for (int i = 0; row->residuals && i < RESIDUALS; i++)
		squares += pow(
			(evaluate_at(&(struct point){ report, row, i, -1 }, metric, type).value - at.value) / STEP, 2);
	vec_each(bound, &metric->exprs) {
		for (size_t i = 0; i < bound->expr.inputs.n; i++) {
			int m = bound->members[i];
			const struct count *count = m < 0 ? NULL : report_count(report, row, m, type);

			if (!count || count->state != COUNT_SCALED || comes_earlier(metric, bound, i))
				continue;

			double part = fabs(evaluate_at(&(struct point){ report, row, -1, m }, metric, type).value -
			                   at.value) /
			              STEP;

			margin += part;
			doubted += count->evidence ? part : 0;
			worst = MAX(worst, count->evidence);
			is_known |= count->error != COUNT_UNKNOWN;
		}
	}

	double error = sqrt(squares) + margin;

	/* A doubtful input that hardly moves the result leaves it alone. */
	return (struct metric_error){ is_known && isfinite(error) && (error > 0 || !worst) ? error : NAN,
		                      2 * doubted < error && worst != EVIDENCE_BIASED ? EVIDENCE_ENOUGH : worst };
}

struct metric_error metric_error(const struct report *report, const struct row *row, const struct metric *metric,
                                 int type)
{
	struct metric_error result = metric_error_or_guess(report, row, metric, type);

	result.error = result.evidence == EVIDENCE_TOO_LITTLE ? NAN : result.error;
	return result;
}

static int busiest_type(const struct report *report, const struct row *row, const struct metric *metric)
{
	int busiest = 0;

	for (int type = 1; type < report->layout->n_types; type++)
		if (metric->by_type[type] >= 0 &&
		    (metric->by_type[busiest] < 0 || row->type_ns[type] > row->type_ns[busiest]))
			busiest = type;
	return busiest;
}

const struct bound_expr *metric_on(const struct report *report, const struct row *row, const struct metric *metric,
                                   int type)
{
	int chosen = metric->by_type[type == TYPE_ALL ? busiest_type(report, row, metric) : type];

	return chosen < 0 ? NULL : &metric->exprs.at[chosen];
}

bool metric_is_over(const struct report *report, const struct row *row, const struct metric *metric, int type)
{
	const struct bound_expr *bound = metric_on(report, row, metric, type);
	struct inputs inputs;

	if (!bound || !bound->threshold.nodes.n)
		return false;
	if (type == TYPE_ALL && bound->types != (1U << report->layout->n_types) - 1)
		type = busiest_type(report, row, metric);
	inputs_start(&inputs, bound->threshold.inputs.n);
	inputs_add(&inputs, &(struct point){ report, row, -1, -1 }, &bound->threshold, bound->threshold_members, type);

	double holds = expr_evaluate(&bound->threshold, inputs.values);

	return inputs.state >= COUNT_COUNTED && !isnan(holds) && holds != 0;
}

bool metric_is_impossible(const struct metric *metric, double value)
{
	return metric->exprs.at->def.level && (value < -SHARE_SLACK || value > 100 + SHARE_SLACK);
}
