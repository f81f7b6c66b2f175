/* Finds the members that formulas name, in one group wherever that can be done. */
#include "metric/metric.h"

#include <errno.h>
#include <math.h>
#include <strings.h>

#define ANY_GROUP (-1)

struct binding {
	const struct layout *layout;
	const metric_defs *defs;
	metrics *bound;
};

static unsigned supported_types(const struct layout *layout, int member)
{
	unsigned types = 0;

	for (int type = 0; type < layout->n_types; type++)
		if (member < 0 || layout->members.at[member].support[type] == SUPPORT_YES)
			types |= 1U << type;
	return types;
}

static int find_input(const struct layout *layout, int group, const char *name)
{
	int first = group == ANY_GROUP ? 0 : layout->groups.at[group].first;
	int end = group == ANY_GROUP ? (int)layout->members.n : first + layout->groups.at[group].n_members;
	int member = layout_find_member(layout, first, end, name);

	return member >= 0 ? member : metric_tool_input(name);
}

static bool layout_knows(const void *context, const char *name, struct suggestion *suggestion)
{
	const struct layout *layout = context;

	if (suggestion) {
		vec_each(member, &layout->members)
			suggestion_offer(suggestion, member->name);
		suggestion_offer(suggestion, "elapsed");
		suggestion_offer(suggestion, "cpu_time");
	}
	return find_input(layout, ANY_GROUP, name) != INPUT_MISSING;
}

static bool bind_expr(struct bound_expr *bound, const struct layout *layout, int group, const struct metric_def *def)
{
	struct error ignored;

	if (expr_parse(&bound->expr, def->formula, layout_knows, layout, &ignored) < 0)
		return false;
	bound->types = 0;
	for (int type = 0; type < layout->n_types; type++)
		if (!def->only_type || strcasecmp(def->only_type, layout->types[type]) == 0)
			bound->types |= 1U << type;

	bool applies = bound->types;

	for (size_t i = 0; i < bound->expr.inputs.n && applies; i++) {
		bound->members[i] = find_input(layout, group, bound->expr.inputs.at[i]);
		bound->types &= supported_types(layout, bound->members[i]);
		applies = bound->members[i] != INPUT_MISSING;
	}
	if (!applies)
		expr_free(&bound->expr);
	return applies;
}

static void metric_free(struct metric *metric)
{
	vec_each(bound, &metric->exprs)
		expr_free(&bound->expr);
	vec_free(&metric->exprs);
	free(metric->name);
	free(metric->title);
}

/* Gives each core type its expression, and returns those that got one. */
static unsigned assign_types(struct metric *metric)
{
	unsigned covered = 0;

	for (int type = 0; type < TYPES_MAX; type++) {
		metric->by_type[type] = -1;
		for (int i = (int)metric->exprs.n - 1; i >= 0; i--)
			if (metric->exprs.at[i].types >> type & 1)
				metric->by_type[type] = i;
		covered |= (unsigned)(metric->by_type[type] >= 0) << type;
	}
	return covered;
}

/* grouptop's own metrics are named for what their inputs usually count, so their titles say where that differs. */
static void qualify_title(const struct binding *binding, struct metric *metric)
{
	const struct metric_def *def = metric_defs_find(binding->defs, metric->name);
	const struct bound_expr *bound = metric->exprs.at;

	for (size_t i = 0; i < bound->expr.inputs.n && (!def || def->optional || known_metric_find(def->name)); i++) {
		if (bound->members[i] >= 0 && binding->layout->members.at[bound->members[i]].qualifier) {
			mem_append(&metric->title, "(%s)", binding->layout->members.at[bound->members[i]].qualifier);
			return;
		}
	}
}

/* Takes the suffix off the title, if it has it. */
static bool take_suffix(char *title, const char *suffix)
{
	size_t length = strlen(title), less = length - strlen(suffix);

	if (length <= strlen(suffix) || strcmp(title + less, suffix) != 0)
		return false;
	title[less] = '\0';
	return true;
}

/* By its value for a thread that spends one second of two in this way. */
static bool is_time_share(const struct layout *layout, const struct metric *metric)
{
	const struct bound_expr *bound = metric->exprs.at;

	return bound->expr.inputs.n == 2 && bound->members[0] >= 0 && bound->members[1] == INPUT_ELAPSED &&
	       member_is_task_time(&layout->members.at[bound->members[0]]) &&
	       fabs(expr_evaluate(&bound->expr, (double[]){ 1e9, 2 }) - 50) < 1e-9;
}

/* By whether it doubles when every time among its inputs does: wait_us is a time, and faults_per_ms is none. */
static bool is_time(const struct layout *layout, const struct metric *metric)
{
	const struct bound_expr *bound = metric->exprs.at;
	double once[EXPR_INPUTS_MAX], twice[EXPR_INPUTS_MAX];

	for (size_t i = 0; i < bound->expr.inputs.n; i++) {
		int member = bound->members[i];

		once[i] = 1e9 / (double)(i + 1);
		twice[i] = once[i] * (member < 0 || strcmp(layout->members.at[member].unit, "ns") == 0 ? 2 : 1);
	}
	return fabs(expr_evaluate(&bound->expr, twice) / expr_evaluate(&bound->expr, once) - 2) < 1e-3;
}

/* As wait_pct has in wait_us. Without their units the two would have one title. */
static bool has_namesake(const struct binding *binding, const char *name)
{
	const char *suffix = strrchr(name, '_');

	vec_each(def, binding->defs)
		if (suffix && strncmp(def->name, name, (size_t)(suffix - name) + 1) == 0 &&
		    strcmp(def->name, name) != 0 && strlen(def->name + (suffix - name)) == strlen("_us"))
			return true;
	return false;
}

static void find_unit(const struct binding *binding, struct metric *metric)
{
	metric->is_time_share = is_time_share(binding->layout, metric) && !has_namesake(binding, metric->name) &&
	                        take_suffix(metric->title, "_pct");
	metric->unit_ns = !is_time(binding->layout, metric)   ? 0
	                  : take_suffix(metric->title, "_ns") ? 1
	                  : take_suffix(metric->title, "_us") ? 1e3
	                  : take_suffix(metric->title, "_ms") ? 1e6
	                                                      : 0;
}

static void add_metric(const struct binding *binding, struct metric metric, const char *name)
{
	const struct known_metric *known = known_metric_find(name);

	metric.name = mem_strdup(name);
	metric.title = mem_strdup(known ? known->title : name);
	find_unit(binding, &metric);
	qualify_title(binding, &metric);
	vec_each(def, binding->defs) {
		if (strcasecmp(def->name, name) != 0)
			continue;
		metric.hidden |= def->hidden;
		metric.is_optional |= def->optional;
		if (def->has_thresholds && !metric.has_thresholds) {
			metric.has_thresholds = true;
			metric.warn = def->warn;
			metric.bad = def->bad;
		}
	}

	metrics *bound = binding->bound;
	size_t at = bound->n;

	(void)vec_push(bound);
	for (; at && bound->at[at - 1].group > metric.group; at--)
		bound->at[at] = bound->at[at - 1];
	bound->at[at] = metric;
}

static int first_input_group(const struct layout *layout, const struct bound_expr *bound)
{
	for (size_t i = 0; i < bound->expr.inputs.n; i++)
		if (bound->members[i] >= 0)
			return layout_group_of(layout, bound->members[i]);
	return 0;
}

/*
 * Under the first group that holds its inputs, and under later ones that bring it to further core types. Only if no
 * group does, across groups.
 */
static void bind_defined(const struct binding *binding, const char *name)
{
	int n_groups = (int)binding->layout->groups.n;
	unsigned covered = 0;
	bool placed = false;

	for (int g = 0; n_groups && g < n_groups + !placed; g++) {
		struct metric metric = { .group = g, .crosses_groups = g == n_groups };
		struct bound_expr bound;

		vec_each(def, binding->defs)
			if (def->formula && strcasecmp(def->name, name) == 0 &&
			    bind_expr(&bound, binding->layout, metric.crosses_groups ? ANY_GROUP : g, def))
				*vec_push(&metric.exprs) = bound;

		unsigned types = assign_types(&metric);

		if (!metric.exprs.n || (placed && !(types & ~covered))) {
			metric_free(&metric);
			continue;
		}
		if (metric.crosses_groups)
			metric.group = first_input_group(binding->layout, metric.exprs.at);
		add_metric(binding, metric, name);
		covered |= types;
		placed = true;
	}
}

/* Both inputs must count the same modes: instructions:u over cycles:k is no IPC. */
static bool find_pair(const struct layout *layout, const struct layout_group *group, const struct known_metric *known,
                      int pair[2])
{
	for (pair[0] = group->first; pair[0] < group->first + group->n_members; pair[0]++) {
		const struct member *dividend = &layout->members.at[pair[0]];

		if (strcasecmp(dividend->canonical, known->dividend) != 0)
			continue;
		for (pair[1] = group->first; pair[1] < group->first + group->n_members; pair[1]++) {
			const struct member *divisor = &layout->members.at[pair[1]];

			if (strcasecmp(divisor->canonical, known->divisor) == 0 && divisor->user == dividend->user &&
			    divisor->kernel == dividend->kernel)
				return true;
		}
	}
	return false;
}

/* Where the divisor counts only the hits, the accesses are the two together. */
static char *known_formula(const struct known_metric *known, const char *dividend, const char *divisor, bool hits_only)
{
	return hits_only ? mem_printf("%d*%s/(%s + %s)", known->factor, dividend, dividend, divisor)
	                 : mem_printf("%d*%s/%s", known->factor, dividend, divisor);
}

static bool bind_known(const struct binding *binding, const struct known_metric *known)
{
	const struct layout *layout = binding->layout;
	bool placed = false;

	for (size_t g = 0; g < layout->groups.n; g++) {
		struct bound_expr bound = { 0 };
		struct error ignored;

		if (!find_pair(layout, &layout->groups.at[g], known, bound.members))
			continue;

		struct metric metric = { .group = (int)g };
		char *text = known_formula(known, "a", "b", layout->members.at[bound.members[1]].hits_only);

		expr_parse(&bound.expr, text, NULL, NULL, &ignored);
		free(text);
		bound.types = supported_types(layout, bound.members[0]) & supported_types(layout, bound.members[1]);
		*vec_push(&metric.exprs) = bound;
		assign_types(&metric);
		add_metric(binding, metric, known->name);
		placed = true;
	}
	return placed;
}

/* A known metric that was asked for by name may take its inputs from two groups. */
static void bind_known_across(const struct binding *binding, const struct known_metric *known)
{
	vec_each(def, binding->defs) {
		if (def->optional || strcasecmp(def->name, known->name) != 0)
			continue;

		struct metric_def spelled = *def;
		metric_defs only = { &spelled, 1, 1 };
		int divisor = find_input(binding->layout, ANY_GROUP, known->divisor);

		spelled.formula = known_formula(known, known->dividend, known->divisor,
		                                divisor >= 0 && binding->layout->members.at[divisor].hits_only);
		bind_defined(&(struct binding){ binding->layout, &only, binding->bound }, known->name);
		free(spelled.formula);
		return;
	}
}

static int check_def(const struct binding *binding, const struct metric_def *def, struct error *error)
{
	struct expr formula;

	if (def->formula) {
		if (expr_parse(&formula, def->formula, layout_knows, binding->layout, error) < 0)
			return error_set(error, EINVAL, "formula '%s': %s", def->name, error->text);
		expr_free(&formula);
		return 0;
	}
	vec_each(metric, binding->bound)
		if (strcasecmp(metric->name, def->name) == 0)
			return 0;
	if (known_metric_find(def->name))
		return error_set(error, EINVAL, "metric '%s' needs the events %s", def->name,
		                 known_metric_find(def->name)->events);

	char *names = NULL;

	for (const struct known_metric *known = known_metrics; known->name; known++)
		mem_append(&names, "%s%s", names ? ", " : "", known->name);
	error_set(error, EINVAL, "unknown metric '%s'\n  Write NAME=FORMULA, or one of: %s.", def->name, names);
	free(names);
	return -EINVAL;
}

int metrics_bind(metrics *bound, const metric_defs *defs, const struct layout *layout, bool lenient,
                 struct error *error)
{
	struct binding binding = { layout, defs, bound };

	*bound = (metrics){ 0 };
	for (const struct known_metric *known = known_metrics; known->name; known++)
		if (!metric_defs_find(defs, known->name) && !bind_known(&binding, known))
			bind_known_across(&binding, known);
	vec_each(def, defs)
		if (metric_defs_find(defs, def->name) == def)
			bind_defined(&binding, def->name);
	vec_each(def, defs) {
		if (!lenient && !def->optional && check_def(&binding, def, error) < 0) {
			metrics_free(bound);
			return -EINVAL;
		}
	}
	return 0;
}

int metrics_check(const metric_defs *defs, const struct layout *layout, struct error *error)
{
	metrics bound;
	int status = metrics_bind(&bound, defs, layout, false, error);

	metrics_free(&bound);
	return status;
}

void metrics_free(metrics *bound)
{
	vec_each(metric, bound)
		metric_free(metric);
	vec_free(bound);
}
