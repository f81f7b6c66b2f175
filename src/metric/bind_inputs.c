#include "metric/bind_inputs.h"

#include "metric/constants.h"
#include "metric/link.h"

#include <strings.h>

struct scene {
	const struct layout *layout;
	const metric_defs *defs;
	const char *type;
};

static int find_anywhere(const struct layout *layout, const char *name)
{
	int member = layout_find_member(layout, 0, (int)layout->members.n, name);

	return member >= 0 ? member : metric_tool_input(name, false);
}

static bool scene_knows(const void *context, const char *name, struct suggestion *suggestion)
{
	const struct scene *scene = context;

	if (suggestion) {
		vec_each(member, &scene->layout->members)
			suggestion_offer(suggestion, member->name);
		vec_each(def, scene->defs)
			if (def->formula && !expr_is_constant(def->name))
				suggestion_offer(suggestion, def->name);
		suggestion_offer(suggestion, "elapsed");
		suggestion_offer(suggestion, "cpu_time");
		constants_offer(suggestion);
		if (strcasecmp(suggestion->best, name) == 0)
			*suggestion->best = '\0';
	}
	return find_anywhere(scene->layout, name) != INPUT_MISSING || known_metric_find(name) ||
	       metric_defs_refer(scene->defs, name, scene->type, false);
}

/* In a user's formula a member goes before a metric of the same name. */
static char *scene_define(void *context, const char *name, bool *is_vendor)
{
	const struct scene *scene = context;

	if (!*is_vendor && find_anywhere(scene->layout, name) != INPUT_MISSING)
		return NULL;

	const struct metric_def *def = metric_defs_refer(scene->defs, name, scene->type, *is_vendor);
	const struct known_metric *known = def || *is_vendor ? NULL : known_metric_find(name);
	int divisor = known ? find_anywhere(scene->layout, known->divisor) : INPUT_MISSING;

	if (known)
		return known_metric_formula(known, known->dividend, known->divisor,
		                            divisor >= 0 && scene->layout->members.at[divisor].hits_only);
	*is_vendor = def && def->is_vendor;
	return def ? mem_strdup(def->formula) : NULL;
}

int bind_link(struct expr *linked, const struct metric_def *def, const char *text, const struct layout *layout,
              const metric_defs *defs, int type, struct error *error)
{
	struct scene scene = { layout, defs, layout->types[type] };

	return expr_link(linked, text, def->is_vendor, &(struct link_names){ &scene, scene_knows, scene_define },
	                 error);
}

bool bind_needs_packing(const struct expr *linked)
{
	vec_each(input, &linked->inputs)
		if (input->is_vendor)
			return true;
	return false;
}

static int find_in_group(const struct layout *layout, int group, const struct expr_input *input)
{
	const struct layout_group *members = &layout->groups.at[group];

	return layout_find_member(layout, members->first, members->first + members->n_members, input->name);
}

static void start_members(int **members, const struct expr *expr)
{
	*members = mem_resize(*members, expr->inputs.n + 1, sizeof(int));
	for (size_t i = 0; i < expr->inputs.n; i++)
		(*members)[i] = INPUT_MISSING;
}

static bool add_tool_inputs(int *members, const struct expr *expr)
{
	bool has_all = true;

	for (size_t i = 0; i < expr->inputs.n; i++) {
		if (members[i] == INPUT_MISSING)
			members[i] = metric_tool_input(expr->inputs.at[i].name, expr->inputs.at[i].is_vendor);
		has_all &= members[i] != INPUT_MISSING;
	}
	return has_all;
}

int bind_to_group(struct bound_expr *bound, const struct layout *layout, int group)
{
	int under = group;

	start_members(&bound->members, &bound->expr);
	for (size_t i = 0; i < bound->expr.inputs.n; i++) {
		const struct expr_input *input = &bound->expr.inputs.at[i];
		int member = group == ANY_GROUP ? layout_find_member(layout, 0, (int)layout->members.n, input->name)
		                                : find_in_group(layout, group, input);

		bound->members[i] = member >= 0 ? member : INPUT_MISSING;
		if (under == ANY_GROUP && member >= 0)
			under = layout_group_of(layout, member);
	}
	bound->crosses_groups = group == ANY_GROUP;
	return add_tool_inputs(bound->members, &bound->expr) ? MAX(under, 0) : -1;
}

/* A packed member's canonical name is the text that the formula has. That of any other leaves out its modifiers. */
static int find_on_type(const struct layout *layout, int group, int type, const struct expr_input *input)
{
	const struct layout_group *members = &layout->groups.at[group];

	if (input->is_vendor && members->origin != GROUP_OF_METRICS)
		return -1;
	for (int m = members->first; members->origin == GROUP_OF_METRICS && m < members->first + members->n_members;
	     m++)
		if (strcasecmp(layout->members.at[m].canonical, input->name) == 0 &&
		    (!layout->members.at[m].names_pmu || layout->members.at[m].support[type] != SUPPORT_NO))
			return m;
	return members->origin == GROUP_OF_METRICS ? -1 : find_in_group(layout, group, input);
}

/* The group with the most first. Gives how many it took from, and in *under the first of them. */
static int cover(int *members, const struct expr *expr, const struct layout *layout, int type, bool is_system_wide,
                 int *under)
{
	size_t n = expr->inputs.n;
	int *found = mem_alloc(layout->groups.n * n + 1, sizeof(int)), n_groups = 0;

	for (size_t i = 0; i < layout->groups.n * n; i++)
		found[i] = (layout->groups.at[i / n].kind == GROUP_UNCORE) == is_system_wide
		                   ? find_on_type(layout, (int)(i / n), type, &expr->inputs.at[i % n])
		                   : -1;
	for (;; n_groups++) {
		size_t most = 0, best = 0;

		for (size_t g = 0; g < layout->groups.n; g++) {
			size_t has = 0;

			for (size_t i = 0; i < n; i++)
				has += members[i] == INPUT_MISSING && found[g * n + i] >= 0;
			best = has > most ? g : best;
			most = MAX(has, most);
		}
		if (!most)
			break;
		for (size_t i = 0; i < n; i++)
			if (members[i] == INPUT_MISSING && found[best * n + i] >= 0)
				members[i] = found[best * n + i];
		*under = n_groups ? *under : (int)best;
	}
	free(found);
	return n_groups;
}

/* A count of the whole machine over a count of some tasks would mean nothing, so all inputs are of one sort. */
int bind_to_fewest(struct bound_expr *bound, const struct layout *layout, int type)
{
	for (int is_system_wide = 0; is_system_wide < 2; is_system_wide++) {
		int under = 0;

		start_members(&bound->members, &bound->expr);
		bound->crosses_groups = cover(bound->members, &bound->expr, layout, type, is_system_wide, &under) > 1;
		if (add_tool_inputs(bound->members, &bound->expr))
			return under;
	}
	return -1;
}

static void bind_threshold(struct bound_expr *bound, const struct layout *layout, const metric_defs *defs, int type)
{
	struct error ignored;
	int under;

	if (bind_link(&bound->threshold, &bound->def, bound->def.threshold, layout, defs, type, &ignored))
		return;
	start_members(&bound->threshold_members, &bound->threshold);
	cover(bound->threshold_members, &bound->threshold, layout, type, false, &under);
	cover(bound->threshold_members, &bound->threshold, layout, type, true, &under);
	add_tool_inputs(bound->threshold_members, &bound->threshold);
}

void bind_describe(struct bound_expr *bound, const struct metric_def *def, const struct layout *layout,
                   const metric_defs *defs)
{
	bound->def = metric_def_copy(def);
	bound->unit = def->scale_unit ? catalog_split_unit(bound->def.scale_unit, &bound->scale) : NULL;
	if (!bound->unit) {
		bound->unit = "";
		bound->scale = 1;
	}
	if (def->threshold)
		bind_threshold(bound, layout, defs, bound->types ? __builtin_ctz(bound->types) : 0);
}

unsigned bound_supported_types(const struct bound_expr *bound, const struct layout *layout)
{
	unsigned types = (1U << layout->n_types) - 1;

	for (size_t i = 0; i < bound->expr.inputs.n; i++)
		for (int type = 0; type < layout->n_types && bound->members[i] >= 0; type++)
			if (layout->members.at[bound->members[i]].support[type] != SUPPORT_YES)
				types &= ~(1U << type);
	return types;
}

void bound_free(struct bound_expr *bound)
{
	expr_free(&bound->expr);
	expr_free(&bound->threshold);
	free(bound->members);
	free(bound->threshold_members);
	metric_def_free(&bound->def);
}
