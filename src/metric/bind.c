/* From definitions to the metrics of a layout: under which group each stands, and what it is called there. */
#include "metric/bind_inputs.h"

#include <errno.h>
#include <math.h>
#include <strings.h>

struct binding {
	const struct layout *layout;
	const metric_defs *defs;
	metrics *bound;
};

/* A definition, linked alike for these core types. */
struct variant {
	const struct metric_def *def;
	struct expr expr;
	unsigned types;
};

typedef VEC(struct variant) variants;

static void metric_free(struct metric *metric)
{
	vec_each(bound, &metric->exprs)
		bound_free(bound);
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
	const char *unit = metric->exprs.at->unit;

	if (*unit == '%' || strncmp(unit, "percent", strlen("percent")) == 0)
		mem_append(&metric->title, "%%");
	else if (*unit)
		mem_append(&metric->title, "(%s)", unit);
	if (metric->exprs.at->def.scale_unit || metric->exprs.at->def.is_vendor)
		return;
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

	vec_each(each, &metric.exprs)
		metric.crosses_groups |= each->crosses_groups;
	metric.name = mem_strdup(name);
	metric.title = mem_strdup(known ? known->title : name);
	find_unit(binding, &metric);
	qualify_title(binding, &metric);
	vec_each(def, binding->defs) {
		if (def->is_helper || strcasecmp(def->name, name) != 0)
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

static bool is_same_expr(const struct expr *a, const struct expr *b)
{
	for (size_t i = 0; i < a->inputs.n && a->inputs.n == b->inputs.n; i++)
		if (strcmp(a->inputs.at[i].name, b->inputs.at[i].name) != 0)
			return false;
	return a->inputs.n == b->inputs.n && expr_same_steps(a, b);
}

/* Constants and references may differ from one core type to the next. */
static void add_variants(variants *list, const struct binding *binding, const struct metric_def *def)
{
	const struct layout *layout = binding->layout;
	struct error ignored;
	struct expr expr;

	for (int type = 0; type < layout->n_types; type++) {
		if (!metric_def_applies(def, layout->types[type]) ||
		    bind_link(&expr, def, def->formula, layout, binding->defs, type, &ignored))
			continue;

		struct variant *last = list->n ? &list->at[list->n - 1] : NULL;

		if (last && last->def == def && !bind_needs_packing(&expr) && is_same_expr(&last->expr, &expr)) {
			last->types |= 1U << type;
			expr_free(&expr);
		} else {
			*vec_push(list) = (struct variant){ def, expr, 1U << type };
		}
	}
}

/* With its inputs in this group, or ANY_GROUP, or where they were packed. */
static void add_variant(const struct binding *binding, struct metric *metric, const struct variant *variant, int group)
{
	const struct layout *layout = binding->layout;
	struct bound_expr bound = { .expr = expr_copy(&variant->expr) };
	bool is_packed = bind_needs_packing(&bound.expr);
	int under = is_packed ? bind_to_fewest(&bound, layout, __builtin_ctz(variant->types))
	                      : bind_to_group(&bound, layout, group);

	if (under < 0) {
		bound_free(&bound);
		return;
	}
	bound.types = variant->types;
	bind_describe(&bound, variant->def, layout, binding->defs);
	/* What is counted for the whole machine is of no core type, whichever the tables list it under. */
	if (is_packed && layout->groups.at[under].kind == GROUP_UNCORE)
		bound.types = ~0U;
	bound.types &= bound_supported_types(&bound, layout);
	/* Each core type has the first so many of the packed groups, so the lowest is on all that have the metric. */
	if (!metric->exprs.n || (is_packed && under < metric->group))
		metric->group = under;
	*vec_push(&metric->exprs) = bound;
}

/*
 * Under the first group that holds its inputs, and under later ones that bring it to further core types. Only if no
 * group does, across groups. Packed inputs are wherever each core type has them, and make one metric.
 */
static void place_variants(const struct binding *binding, const variants *list, const char *name)
{
	int n_groups = (int)binding->layout->groups.n;
	unsigned covered = 0;
	bool placed = false, is_packed = list->n && bind_needs_packing(&list->at->expr);

	for (int g = is_packed ? n_groups : 0; n_groups && g < n_groups + !placed; g++) {
		struct metric metric = { 0 };

		vec_each(variant, list)
			if (is_packed || !bind_needs_packing(&variant->expr))
				add_variant(binding, &metric, variant, g == n_groups ? ANY_GROUP : g);

		unsigned types = assign_types(&metric);

		if (!metric.exprs.n || (placed && !(types & ~covered))) {
			metric_free(&metric);
			continue;
		}
		add_metric(binding, metric, name);
		covered |= types;
		placed = true;
	}
}

static void bind_defined(const struct binding *binding, const char *name)
{
	variants list = { 0 };

	vec_each(def, binding->defs)
		if (def->formula && !def->is_helper && strcasecmp(def->name, name) == 0)
			add_variants(&list, binding, def);
	place_variants(binding, &list, name);
	vec_each(variant, &list)
		expr_free(&variant->expr);
	vec_free(&list);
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

static bool bind_known(const struct binding *binding, const struct known_metric *known)
{
	const struct layout *layout = binding->layout;
	bool placed = false;

	for (size_t g = 0; g < layout->groups.n; g++) {
		struct error ignored;
		int pair[2];

		if (!find_pair(layout, &layout->groups.at[g], known, pair))
			continue;

		struct metric metric = { .group = (int)g };
		struct bound_expr bound = { .members = memcpy(mem_alloc(1, sizeof(pair)), pair, sizeof(pair)) };
		char *text = known_metric_formula(known, "a", "b", layout->members.at[pair[1]].hits_only);

		expr_parse(&bound.expr, text, false, NULL, NULL, &ignored);
		free(text);
		bound.types = bound_supported_types(&bound, layout);
		bind_describe(&bound, &(struct metric_def){ 0 }, layout, binding->defs);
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
		int divisor = layout_find_member(binding->layout, 0, (int)binding->layout->members.n, known->divisor);

		spelled.formula = known_metric_formula(known, known->dividend, known->divisor,
		                                       divisor >= 0 && binding->layout->members.at[divisor].hits_only);
		bind_defined(&(struct binding){ binding->layout, &only, binding->bound }, known->name);
		free(spelled.formula);
		return;
	}
}

/* It is enough that it makes sense on one core type. */
static int check_formula(const struct binding *binding, const struct metric_def *def, const char *text,
                         struct error *error)
{
	struct expr formula;
	int status = 0;

	for (int type = binding->layout->n_types - 1; text && type >= 0; type--) {
		status = bind_link(&formula, def, text, binding->layout, binding->defs, type, error);
		expr_free(&formula);
		if (!status)
			break;
	}
	if (!status)
		return 0;
	return error_set(error, status == -E2BIG ? E2BIG : EINVAL, "formula '%s': %s", def->name, error->text);
}

static int check_def(const struct binding *binding, const struct metric_def *def, struct error *error)
{
	if (def->formula)
		return check_formula(binding, def, def->formula, error)
		               ?: check_formula(binding, def, def->threshold, error);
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
	vec_each(def, defs) {
		if (!def->optional && metric_check(def, defs, layout, error))
			return -EINVAL;
		/* A preset's metric may lack its events here, but one that is past a limit is a mistake anywhere. */
		if (def->optional && def->formula && !def->is_vendor &&
		    metric_check(def, defs, layout, error) == -E2BIG)
			return -EINVAL;
	}
	return 0;
}

int metric_check(const struct metric_def *def, const metric_defs *all, const struct layout *layout, struct error *error)
{
	const struct known_metric *known = known_metric_find(def->name);
	metrics bound = { 0 };
	struct binding binding = { layout, all, &bound };

	if (!def->formula && metric_defs_find(all, def->name))
		bind_defined(&binding, def->name);
	else if (!def->formula && known && !bind_known(&binding, known))
		bind_known_across(&binding, known);

	int status = check_def(&binding, def, error);

	metrics_free(&bound);
	return status;
}

void metrics_free(metrics *bound)
{
	vec_each(metric, bound)
		metric_free(metric);
	vec_free(bound);
}
