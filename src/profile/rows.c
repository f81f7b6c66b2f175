#include "profile/rows.h"

#include "profile/tree.h"

#include <inttypes.h>

struct filling {
	const struct profile *profile;
	const struct tree *tree;
	struct report *report;
	double coverage[TYPES_MAX];
	bool has_losses[TYPES_MAX];
	size_t node;
	bool is_place;             /* the node is a function or a line, and neither the total nor [lost] */
	struct line_report *lines; /* or NULL */
	struct row *row;
};

struct layout *rows_layout(const struct layout *sampled, const struct group_sampling *sampling, int group)
{
	const struct layout_group *from = &sampled->groups.at[group];
	struct layout *layout = layout_new();

	layout->host = mem_strdup(sampled->host);
	layout->model = mem_strdup(sampled->model);
	layout->scope = mem_strdup(sampled->scope);
	layout->lacks_times = sampled->lacks_times;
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
			    !(sampling->members[i % from->n_members].types >> type & 1))
				member->support[type] = SUPPORT_NO;
	}
	return layout;
}

/* A formula goes under the first group that has its inputs, so for Children the names of Self's are taken away. */
metrics rows_bind(const metric_defs *defs, const struct layout *layout)
{
	struct layout *children = layout_copy(layout, "");
	metrics halves[2] = { 0 }, bound = { 0 };
	struct error ignored;

	for (int i = 0; i < layout->groups.at[PROFILE_SELF].n_members; i++)
		*children->members.at[i].name = *children->members.at[i].canonical = '\0';
	metrics_bind(&halves[PROFILE_SELF], defs, layout, true, &ignored);
	metrics_bind(&halves[PROFILE_CHILDREN], defs, children, true, &ignored);
	for (int half = PROFILE_SELF; half <= PROFILE_CHILDREN; half++) {
		vec_each(metric, &halves[half]) {
			if (metric->group == half) {
				*vec_push(&bound) = *metric;
				*metric = (struct metric){ 0 };
			}
		}
		metrics_free(&halves[half]);
	}
	layout_unref(children);
	return bound;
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

	bool has_samples = tree_values(filling->tree, filling->node, half, type)[STACK_SAMPLES] > 0;

	if (profile_has_gap(filling->profile))
		return COUNT_PARTIAL;
	if (has_samples && !filling->is_place && profile_was_throttled(filling->profile))
		return COUNT_SCALED;
	if (filling->is_place && filling->has_losses[type] && filling->coverage[type] == 1)
		return COUNT_PARTIAL;
	if (has_samples)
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
		if (member->is_unproven && !raw && (state == COUNT_COUNTED || state == COUNT_SCALED))
			count->state = COUNT_PARTIAL;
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
		if (half == PROFILE_SELF) {
			filling->row->cpu_ns += filling->row->type_ns[type] = coverage->time.enabled;
			filling->row->samples += tree_values(filling->tree, filling->node, half, type)[STACK_SAMPLES];
		}
	}
	all->state = states ? count_state_merge(states) : COUNT_UNSUPPORTED;
	for (int index = 0; index < report->layout->groups.at[half].n_members; index++)
		fill_member(filling, half, index);
}

static void name_line(struct row *row, const struct source_line *line, const struct function *function)
{
	free(row->name);
	row->name =
		line->file ? mem_printf("%s:%" PRIu64, basename(line->file), line->number) : mem_strdup(line->range);
	row->detail = mem_strdup(line->function ?: function->name);
}

static struct row *add_row(const struct filling *filling)
{
	const struct resolver *resolver = &filling->profile->resolver;
	const struct tree_node *node = &filling->tree->nodes.at[filling->node];
	const struct function *function = resolver_function(resolver, node->function);
	struct row *row = report_add_row(filling->report, (struct row_key){ node->id, VIEW_SYMBOL, ROW_PLAIN, 0 },
	                                 function->name);

	row->parent = node->parent;
	row->function = node->function;
	row->has_below = node->has_below;
	if (filling->lines) {
		const struct source_line *line = source_lines_find(&resolver->lines, node->line);

		*vec_push(&filling->lines->lines) = source_line_copy(line);
		name_line(row, line, function);
	} else {
		row->detail = mem_strdup(function->object);
	}
	return row;
}

/* Frees the tree. */
static struct report *fill(const struct profile *profile, int group, struct layout *layout, const metrics *bound,
                           struct tree tree, struct line_report *lines)
{
	struct filling filling = { .profile = profile,
		                   .tree = &tree,
		                   .report = report_new(layout, bound, VIEW_SYMBOL, whole(profile->elapsed_ns)),
		                   .lines = lines };

	for (int type = 0; type < layout->n_types; type++) {
		filling.coverage[type] = profile_coverage(profile, group, type);
		filling.has_losses[type] = profile_has_losses(profile, group, type);
	}
	for (; filling.node < tree.nodes.n; filling.node++) {
		filling.row = filling.node ? add_row(&filling) : &filling.report->total;
		filling.is_place = filling.node && strcmp(filling.row->name, LOST_NAME) != 0;
		fill_half(&filling, PROFILE_SELF);
		fill_half(&filling, PROFILE_CHILDREN);
	}
	filling.report->sleepers = tree.omits_sleepers;
	tree_free(&tree);
	return filling.report;
}

struct report *rows_report(const struct profile *profile, int group, struct layout *layout, const metrics *bound,
                           const struct tree_query *query)
{
	return fill(profile, group, layout, bound, tree_build(profile, group, query), NULL);
}

struct line_report rows_of_lines(struct profile *profile, int group, struct layout *layout, const metrics *bound,
                                 uint64_t function)
{
	struct line_report lines = { 0 };
	struct report *report = fill(profile, group, layout, bound, tree_of_lines(profile, group, function), &lines);

	lines.report = report;
	report->is_of_lines = true;
	return lines;
}

void line_report_free(struct line_report *report)
{
	report_free(report->report);
	vec_each(line, &report->lines)
		source_line_free(line);
	vec_free(&report->lines);
	report->report = NULL;
}
