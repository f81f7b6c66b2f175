#include "profile/rows.h"

#include "profile/tree.h"

struct filling {
	const struct profile *profile;
	const struct tree *tree;
	struct report *report;
	double coverage[TYPES_MAX];
	size_t node;
	struct row *row;
};

static bool sample_config_has(const struct sample_config *config, int member)
{
	vec_each(slot, &config->slots)
		if (slot->member == member)
			return true;
	return false;
}

struct layout *rows_layout(const struct layout *sampled, const struct sample_configs *configs, int group)
{
	const struct layout_group *from = &sampled->groups.at[group];
	struct layout *layout = layout_new();

	layout->host = mem_strdup(sampled->host);
	layout->model = mem_strdup(sampled->model);
	layout->scope = mem_strdup(sampled->scope);
	layout->n_types = sampled->n_types;
	for (int type = 0; type < sampled->n_types; type++)
		layout->types[type] = mem_strdup(sampled->types[type]);
	layout_add_group(layout, "Self", from->kind, &sampled->members.at[from->first], from->n_members);
	layout_add_group(layout, "Children", from->kind, &sampled->members.at[from->first], from->n_members);
	for (int i = 0; i < 2 * from->n_members; i++) {
		struct member *member = &layout->members.at[i];

		member->kind = MEMBER_COUNTER;
		for (int type = 0; type < layout->n_types; type++)
			if (member->support[type] == SUPPORT_YES &&
			    !sample_config_has(sample_configs_get(configs, group, type), i % from->n_members))
				member->support[type] = SUPPORT_NO;
	}
	return layout;
}

static uint64_t whole(double value)
{
	return cost_scaled(value, 1);
}

static uint64_t scaled(const struct filling *filling, double value, int type)
{
	return cost_scaled(value, filling->coverage[type]);
}

static bool is_sampled_on(const struct layout *layout, int type)
{
	vec_each(member, &layout->members)
		if (member->support[type] == SUPPORT_YES)
			return true;
	return false;
}

static enum count_state state_on(const struct filling *filling, enum profile_half half, int type)
{
	bool ran = false;

	if (!is_sampled_on(filling->report->layout, type))
		return COUNT_UNSUPPORTED;
	if (filling->coverage[type] == 0)
		return COUNT_STARVED;
	if (profile_has_gap(filling->profile))
		return COUNT_PARTIAL;
	if (tree_values(filling->tree, filling->node, half, type)[STACK_SAMPLES] > 0)
		return filling->coverage[type] < 1 ? COUNT_SCALED : COUNT_COUNTED;
	for (int other = 0; other < filling->tree->n_types; other++)
		ran |= tree_values(filling->tree, filling->node, half, other)[STACK_SAMPLES] > 0;
	return ran ? COUNT_ELSEWHERE : COUNT_IDLE;
}

/* A type's part in the state of a sum. Where a group took no samples at all, any function may have run. */
static unsigned part_of(const struct filling *filling, enum count_state state, enum count_state of_group, int type)
{
	bool may_have_run =
		count_has_value(of_group) ? of_group >= COUNT_COUNTED : filling->profile->resident_ns[type] > 0;

	return count_has_value(state) || may_have_run ? COUNT_BIT(state) : 0;
}

static void fill_member(const struct filling *filling, enum profile_half half, int index)
{
	const struct report *report = filling->report;
	int m = report->layout->groups.at[half].first + index;
	const struct member *member = &report->layout->members.at[m];
	struct count *all = report_count(report, filling->row, m, TYPE_ALL);
	unsigned states = 0;

	for (int type = 0; type < report->layout->n_types; type++) {
		struct count *count = report_count(report, filling->row, m, type);
		enum count_state state = report_coverage(report, filling->row, (int)half, type)->state;
		double raw = tree_values(filling->tree, filling->node, half, type)[STACK_COUNTS + index];
		bool supported = member->support[type] == SUPPORT_YES;

		*count =
			(struct count){ whole(raw), scaled(filling, raw, type), state, COUNT_UNKNOWN, EVIDENCE_ENOUGH };
		if (!supported)
			count->state = member->support[type] == SUPPORT_DENIED ? COUNT_DENIED : COUNT_UNSUPPORTED;
		count->value = count->state == COUNT_PARTIAL ? count->raw : count->value;
		all->raw += count->raw;
		all->value += count->value;
		states |= supported || !member->names_pmu ? part_of(filling, count->state, state, type) : 0;
	}
	all->state = states ? count_state_merge(states) : report_count(report, filling->row, m, 0)->state;
	all->value = all->state == COUNT_PARTIAL ? all->raw : all->value;
}

static void fill_half(const struct filling *filling, enum profile_half half)
{
	const struct report *report = filling->report;
	struct coverage *all = report_coverage(report, filling->row, (int)half, TYPE_ALL);
	unsigned states = 0;

	for (int type = 0; type < report->layout->n_types; type++) {
		double ns = tree_values(filling->tree, filling->node, half, type)[STACK_NS];
		struct coverage *coverage = report_coverage(report, filling->row, (int)half, type);

		*coverage = (struct coverage){ .time = { scaled(filling, ns, type), whole(ns) },
			                       .state = state_on(filling, half, type) };
		all->time.enabled += coverage->time.enabled;
		all->time.running += coverage->time.running;
		states |= part_of(filling, coverage->state, coverage->state, type);
		if (half == PROFILE_SELF)
			filling->row->cpu_ns += filling->row->type_ns[type] = coverage->time.enabled;
	}
	all->state = states ? count_state_merge(states) : COUNT_UNSUPPORTED;
	for (int index = 0; index < report->layout->groups.at[half].n_members; index++)
		fill_member(filling, half, index);
}

static struct row *add_row(const struct filling *filling)
{
	const struct tree_node *node = &filling->tree->nodes.at[filling->node];
	const struct function *function = functions_find(&filling->profile->resolver.functions, node->function);
	struct row *row = report_add_row(filling->report, (struct row_key){ node->id, VIEW_SYMBOL, ROW_PLAIN, 0 },
	                                 function->name);

	row->detail = mem_strdup(function->object);
	row->parent = node->parent;
	row->folded = node->has_below;
	return row;
}

struct report *rows_report(const struct profile *profile, int group, struct layout *layout, const metrics *bound,
                           const struct tree_query *query)
{
	struct tree tree = tree_build(profile, group, query);
	struct filling filling = { .profile = profile,
		                   .tree = &tree,
		                   .report = report_new(layout, bound, VIEW_SYMBOL, whole(profile->elapsed_ns)) };

	for (int type = 0; type < layout->n_types; type++)
		filling.coverage[type] = profile_coverage(profile, group, type);
	for (; filling.node < tree.nodes.n; filling.node++) {
		filling.row = filling.node ? add_row(&filling) : &filling.report->total;
		fill_half(&filling, PROFILE_SELF);
		fill_half(&filling, PROFILE_CHILDREN);
	}
	tree_free(&tree);
	return filling.report;
}
