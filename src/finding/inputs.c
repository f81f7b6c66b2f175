#include "finding/inputs.h"

#include "finding/partial.h"
#include "frame/task_stats.h"

#include <strings.h>

/* A top-down share is taken as known where the core types that have it had this much of the row's time. */
#define TYPES_COVERED_LEAST 0.5
#define UNTOLD_PARTS 20 /* of the interval: less than one in so many could be no finding */

struct rule_input input_find(const struct report *report, const char *name)
{
	const struct layout *layout = report->layout;
	struct rule_input input = { .name = name,
		                    .member = layout_find_member(layout, 0, (int)layout->members.n, name) };

	vec_each(metric, report->metrics)
		if (!input.metric && strcasecmp(metric->name, name) == 0)
			input.metric = metric;
	for (const struct variable *variable = rule_variables; variable->name; variable++)
		if (strcasecmp(variable->name, name) == 0)
			input.variable = variable;
	return input;
}

void input_suggest(const struct report *report, struct suggestion *suggestion)
{
	vec_each(member, &report->layout->members)
		suggestion_offer(suggestion, member->name);
	vec_each(metric, report->metrics)
		suggestion_offer(suggestion, metric->name);
	for (const struct variable *variable = rule_variables; variable->name; variable++)
		suggestion_offer(suggestion, variable->name);
	suggestion_offer(suggestion, "share");
}

static struct input_value lacking(enum count_state state)
{
	static const enum lack lacks[COUNT_DENIED + 1] = {
		[COUNT_SCALED] = LACK_CERTAINTY,  [COUNT_PARTIAL] = LACK_CERTAINTY,
		[COUNT_STARVED] = LACK_CERTAINTY, [COUNT_UNSUPPORTED] = LACK_NOT_COUNTED,
		[COUNT_DENIED] = LACK_PERMISSION,
	};

	return (struct input_value){ .bounds = BOUNDS_UNKNOWN, .lack = lacks[state] };
}

/* -1 where it is not counted. */
static int member_of_kind(const struct layout *layout, enum member_kind kind)
{
	for (int member = 0; member < (int)layout->members.n; member++)
		if (layout->members.at[member].kind == kind)
			return member;
	return -1;
}

/* Where reasons cannot be told they are partial, and the time goes to other_time. Such a lower bound says nothing. */
static bool is_untold(const struct report *report, const struct row *row, int member)
{
	const struct count *count = report_count(report, row, member, TYPE_ALL);
	int other = member_of_kind(report->layout, MEMBER_OTHER_TIME);

	return (MEMBER_BIT(report->layout->members.at[member].kind) & MEMBERS_OF_KNOWN_REASONS) && other >= 0 &&
	       count->state == COUNT_PARTIAL && !count->error &&
	       report_count(report, row, other, TYPE_ALL)->value >
	               MAX(count->value, report->interval_ns / UNTOLD_PARTS);
}

static struct input_value member_value(const struct report *report, const struct row *row, int member)
{
	const struct count *count = report_count(report, row, member, TYPE_ALL);
	double value = (double)count->value, error = (double)count->error;
	const struct member *of = &report->layout->members.at[member];
	bool is_partial = count->state == COUNT_PARTIAL && of->kind == MEMBER_COUNTER;
	struct bounds bounds = bounds_exact(value);

	if (!count_has_value(count->state) || (count->state == COUNT_SCALED && !count_has_error(count)))
		return lacking(count->state);
	if (is_untold(report, row, member))
		return (struct input_value){ .bounds = BOUNDS_UNKNOWN, .lack = LACK_REASONS };
	if (count->state == COUNT_SCALED)
		bounds = (struct bounds){ value, fmax(value - error, 0), value + error };
	else if (is_partial)
		bounds = partial_count_bounds(report, row, member);
	else if (count->state == COUNT_PARTIAL)
		bounds.high = count->error ? value + error : INFINITY;
	return (struct input_value){ bounds_apply('*', bounds, bounds_exact(of->scale)), LACK_NONE,
		                     is_partial ? LACK_CERTAINTY : LACK_NONE };
}

/* A rate is an estimate, with no error of its own, where a slow reading made the row's time differ from the interval.
 */
static double error_of(const struct report *report, const struct row *row, const struct metric *metric, int type)
{
	struct metric_error error = metric_error(report, row, metric, type);

	if (isnan(error.error) && !error.evidence && row->is_skewed)
		return fabs(metric_evaluate(report, row, metric, type).value) * (double)report->frame->skew_ns /
		       (double)report->interval_ns;
	return error.evidence == EVIDENCE_ENOUGH ? error.error : NAN;
}

/* A formula over a part of the truth may be too high as well as too low. So it is worked out on its inputs' bounds. */
static struct input_value partial_metric(const struct report *report, const struct row *row,
                                         const struct metric *metric)
{
	const struct bound_expr *bound = metric->exprs.at;
	struct bounds inputs[EXPR_INPUTS_MAX];

	for (int type = 0; type < report->layout->n_types; type++)
		if (metric->by_type[type] != 0)
			return lacking(COUNT_PARTIAL);
	if (bound->expr.is_estimate || bound->def.only_total)
		return lacking(COUNT_PARTIAL);
	for (size_t i = 0; i < bound->expr.inputs.n; i++) {
		int m = bound->members[i];

		if (m < 0 || report->layout->members.at[m].kind != MEMBER_COUNTER || bound->expr.inputs.at[i].is_vendor)
			return lacking(COUNT_PARTIAL);
		inputs[i] = member_value(report, row, m).bounds;
	}

	struct bounds result = bounds_evaluate(&bound->expr, inputs);

	return bounds_are_known(result) ? (struct input_value){ result, LACK_NONE, LACK_CERTAINTY }
	                                : lacking(COUNT_PARTIAL);
}

/* Without the factor of its unit, as in any formula. */
static struct input_value metric_on_type(const struct report *report, const struct row *row,
                                         const struct metric *metric, int type)
{
	struct metric_value at = metric_evaluate(report, row, metric, type);
	const struct bound_expr *bound = metric_on(report, row, metric, type);
	double error = at.state == COUNT_SCALED ? error_of(report, row, metric, type) : 0;
	struct bounds bounds = { at.value, at.value - error, at.value + error };

	if (at.state == COUNT_PARTIAL && !metric->is_time_share)
		return type == TYPE_ALL ? partial_metric(report, row, metric) : lacking(at.state);
	if (isnan(at.value) || isnan(error) || !bound)
		return lacking(at.state);
	if (metric_is_impossible(metric, at.value))
		return lacking(COUNT_SCALED);
	if (at.state == COUNT_PARTIAL)
		bounds.high = INFINITY;
	return (struct input_value){ .bounds = bounds_apply('/', bounds, bounds_exact(bound->scale)) };
}

/* Core types go to different depths. On one that lacks a share, that is still between none and all of the slots. */
static struct input_value share_of_slots(const struct report *report, const struct row *row,
                                         const struct metric *metric)
{
	struct input_value sum = { .bounds = bounds_exact(0) };
	double covered = 0;

	for (int type = 0; type < report->layout->n_types; type++) {
		double weight = (double)row->type_ns[type] / (double)row->cpu_ns;
		struct input_value own = metric_on_type(report, row, metric, type);

		if (bounds_are_known(own.bounds))
			covered += weight;
		else
			own.bounds = (struct bounds){ 0, 0, 1 };
		sum.bounds = bounds_apply('+', sum.bounds, bounds_apply('*', own.bounds, bounds_exact(weight)));
		sum.lack = weight > 0 ? MAX(sum.lack, own.lack) : sum.lack;
	}
	return covered < TYPES_COVERED_LEAST ? (struct input_value){ .bounds = BOUNDS_UNKNOWN, .lack = sum.lack }
	                                     : (struct input_value){ .bounds = sum.bounds, .partial_by = sum.lack };
}

struct input_value input_value(const struct analysis *analysis, const struct row *row, const struct rule_input *input)
{
	const struct report *report = analysis_report(analysis, row);

	if (input->member >= 0) {
		struct input_value value = member_value(report, row, input->member);

		return value.lack && input->variable ? input->variable->value(analysis, row) : value;
	}
	if (input->metric && input->metric->exprs.at->def.level && report->layout->n_types > 1 && row->cpu_ns)
		return share_of_slots(report, row, input->metric);
	if (input->metric)
		return metric_on_type(report, row, input->metric, TYPE_ALL);
	return input->variable ? input->variable->value(analysis, row) : lacking(COUNT_UNSUPPORTED);
}

struct input_value input_of_kind(const struct analysis *analysis, const struct row *row, enum member_kind kind)
{
	int member = member_of_kind(analysis->frame->layout, kind);

	return member < 0 ? lacking(COUNT_UNSUPPORTED) : member_value(analysis_report(analysis, row), row, member);
}

/*
 * Where it is in doubt, the longer, which makes every share smaller. But short-lived tasks have had nowhere near the
 * whole interval each, so theirs is what is known of it, with that as a bound.
 */
struct bounds input_life(const struct analysis *analysis, const struct row *row)
{
	struct bounds queued = input_of_kind(analysis, row, MEMBER_RUNQUEUE_TIME).bounds;
	struct bounds blocked = input_of_kind(analysis, row, MEMBER_BLOCKED_TIME).bounds;
	struct input_value elapsed = input_of_kind(analysis, row, MEMBER_ELAPSED_TIME);
	double most_ns = fmin(elapsed.bounds.high, (double)analysis->frame->interval_ns * MAX(row->folded, 1));

	if (row->key.view != VIEW_THREAD)
		return (struct bounds){ most_ns, elapsed.lack ? 1 : most_ns, most_ns };
	most_ns = fmin(most_ns, (double)row->cpu_ns + queued.high + blocked.high);

	double known_ns = fmin(most_ns, (double)row->cpu_ns + queued.value + blocked.value);

	return row->folded ? (struct bounds){ known_ns, known_ns, most_ns } : bounds_exact(most_ns);
}
