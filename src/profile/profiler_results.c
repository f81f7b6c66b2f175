/* What the profiler has to show. */
#include "profile/profiler_state.h"

#include "profile/branches.h"
#include "profile/rows.h"

#include <errno.h>
#include <math.h>

#define BRANCHES_IN_SNAPSHOT 1000

void profiler_bind(struct profiler *profiler)
{
	const struct profile_header *header = &profiler->header;
	metric_defs defs = { 0 };

	metric_defs_extend(&defs, &profiler->formulas);
	metric_defs_extend(&defs, &header->metrics);
	profiler->groups = mem_alloc(header->layout->groups.n, sizeof(*profiler->groups));
	for (int i = 0; i < (int)header->layout->groups.n; i++) {
		struct reported_group *group = &profiler->groups[i];

		group->layout = rows_layout(header->layout, &header->groups[i], i);
		group->metrics = rows_bind(&defs, group->layout);
	}
	metric_defs_free(&defs);
}

void profiler_unbind(struct profiler *profiler)
{
	for (size_t group = 0; profiler->groups && group < profiler->header.layout->groups.n; group++) {
		metrics_free(&profiler->groups[group].metrics);
		layout_unref(profiler->groups[group].layout);
	}
	free(profiler->groups);
	profiler->groups = NULL;
}

const struct layout *profiler_layout(const struct profiler *profiler)
{
	return profiler->header.layout;
}

const struct profile_kind *profiler_kind(const struct profiler *profiler)
{
	return profiler->header.kind;
}

bool profiler_has_group(const struct profiler *profiler, int group)
{
	return profiler->header.groups[group].is_sampled;
}

bool profiler_has_branches(const struct profiler *profiler, int group)
{
	return profiler->header.groups[group].has_branches;
}

int profiler_leader(const struct profiler *profiler, int group)
{
	return profiler->header.groups[group].leader;
}

bool profiler_is_estimate(const struct profiler *profiler, int group, int member)
{
	return profiler->header.groups[group].members[member].is_estimate;
}

struct report *profiler_report(const struct profiler *profiler, int group, const struct tree_query *query)
{
	const struct reported_group *reported = &profiler->groups[group];

	return rows_report(&profiler->profile, group, reported->layout, &reported->metrics,
	                   query ?: &(struct tree_query){ 0 });
}

struct line_report profiler_lines(struct profiler *profiler, int group, uint64_t function)
{
	const struct reported_group *reported = &profiler->groups[group];

	return rows_of_lines(&profiler->profile, group, reported->layout, &reported->metrics, function);
}

struct branch_report profiler_branches(const struct profiler *profiler, int group, size_t limit)
{
	return branches_report(&profiler->profile.branches, &profiler->profile.resolver,
	                       &profiler->header.groups[group], group, limit);
}

void profiler_each_stack(const struct profiler *profiler, int group, stack_visit *visit, void *context)
{
	const struct profile *profile = &profiler->profile;
	struct stack_costs stack;

	vec_each(item, &profile->stacks.entries) {
		const struct hist_entry *entry = *item;

		if (entry->group != group || profile_leaves_out(profile, entry))
			continue;
		stack.type = entry->type;
		for (stack.depth = 0; stack.depth < entry->n_words; stack.depth++)
			stack.functions[stack.depth] = resolver_function(&profile->resolver, entry->words[stack.depth]);
		for (size_t i = STACK_COUNTS; i < entry->n_values; i++)
			stack.costs[i - STACK_COUNTS] =
				cost_scaled(entry->values[i], profile_coverage(profile, group, entry->type));
		visit(context, &stack);
	}
}

static int first_sampled_member(const struct profiler *profiler)
{
	int group = 0;

	while (!profiler_has_group(profiler, group))
		group++;

	const struct layout_group *members = &profiler->header.layout->groups.at[group];
	int member = profiler_leader(profiler, group);

	for (int i = 0; member < 0; i++)
		if (profiler_is_estimate(profiler, group, i) || i + 1 == members->n_members)
			member = i;
	return members->first + member;
}

int profiler_find_member(const struct profiler *profiler, const char *name, struct error *error)
{
	const struct layout *layout = profiler->header.layout;
	int found = name ? layout_find_member(layout, 0, (int)layout->members.n, name) : first_sampled_member(profiler);
	char *known = NULL;

	if (found >= 0) {
		int group = layout_group_of(layout, found), member = found - layout->groups.at[group].first;

		if (!name || profiler->header.groups[group].members[member].types)
			return found;
		return error_set(error, ENODEV, "%s cannot be counted here", layout->members.at[found].name);
	}
	vec_each(member, &layout->members)
		mem_append(&known, "%s%s", known ? ", " : "", member->name);
	error_set(error, EINVAL, "--member '%.80s' is not among the events\n  They are: %s", name, known);
	free(known);
	return -EINVAL;
}

double profiler_truncated_share(const struct profiler *profiler, int group)
{
	uint64_t mark = function_id(TRUNCATED_NAME, TRUNCATED_NAME);
	double all = 0, truncated = 0;

	if (!profiler->header.marks_stacks)
		return NAN;
	group = group < 0 ? layout_group_of(profiler->header.layout, first_sampled_member(profiler)) : group;

	int leader = profiler_leader(profiler, group);

	vec_each(item, &profiler->profile.stacks.entries) {
		const struct hist_entry *stack = *item;
		const uint64_t *outermost = stack->words + stack->n_words - 1;
		double cost = stack->group == group ? stack->values[leader < 0 ? STACK_NS : STACK_COUNTS + leader] : 0;

		all += cost;
		/* The process's name may stand beyond it. */
		truncated += *outermost == mark || (stack->n_words > 1 && outermost[-1] == mark) ? cost : 0;
	}
	return all > 0 ? truncated / all : 0;
}

struct profile_snapshot profiler_snapshot(struct profiler *profiler, bool all_lines)
{
	const struct sample_stats *now = &profiler->stats, *before = &profiler->snapshot_stats;
	struct profile_snapshot snapshot = {
		.layout = profiler->header.layout,
		.groups = mem_alloc(profiler->header.layout->groups.n, sizeof(struct profile_group)),
		.time_ns = profiler->time_ns,
		.interval_ns = profiler->snapshot_ns,
		.wall_ns = profiler->wall_ns,
		.skew_ns = profiler->snapshot_reading_ns + profiler->reading_ns,
		.stats = { now->samples - before->samples, now->lost - before->lost,
		           now->throttled - before->throttled },
		.truncated_share = profiler_truncated_share(profiler, -1),
		.has_all_lines = all_lines,
		.kind = profiler->header.kind,
		.notices = &profiler->notices,
	};

	for (int g = 0; g < (int)profiler->header.layout->groups.n; g++) {
		snapshot.groups[g] =
			(struct profile_group){ .report = profiler_report(profiler, g, NULL),
			                        .lines = profiler_lines(profiler, g,
			                                                all_lines ? LINES_OF_ALL : LINES_OF_UNKNOWN),
			                        .is_sampled = profiler_has_group(profiler, g),
			                        .leader = profiler_leader(profiler, g),
			                        .truncated_share = profiler_truncated_share(profiler, g),
			                        .has_branches = profiler_has_branches(profiler, g),
			                        .branches = profiler_branches(profiler, g, BRANCHES_IN_SNAPSHOT) };
		for (int i = 0; i < profiler->header.layout->groups.at[g].n_members; i++)
			snapshot.groups[g].estimates[i] = profiler_is_estimate(profiler, g, i);
	}
	profiler_advise(profiler);
	profiler->snapshot_stats = profiler->stats;
	profiler->snapshot_ns = 0;
	profiler->snapshot_reading_ns = profiler->reading_ns;
	return snapshot;
}

void profile_snapshot_free(struct profile_snapshot *snapshot)
{
	for (size_t g = 0; g < snapshot->layout->groups.n; g++) {
		report_free(snapshot->groups[g].report);
		line_report_free(&snapshot->groups[g].lines);
		branch_report_free(&snapshot->groups[g].branches);
	}
	free(snapshot->groups);
}

uint64_t profiler_elapsed(const struct profiler *profiler)
{
	return cost_scaled(profiler->profile.elapsed_ns, 1);
}

struct sample_stats profiler_stats(const struct profiler *profiler)
{
	return profiler->stats;
}

const notices *profiler_notices(const struct profiler *profiler)
{
	return &profiler->notices;
}

int profiler_check_formula(const struct profiler *profiler, const struct metric_def *def, struct error *error)
{
	metric_defs others = { 0 };

	metric_defs_extend(&others, &profiler->formulas);
	metric_defs_extend(&others, &profiler->header.metrics);

	int status = def->optional ? 0 : metric_check(def, &others, profiler->header.layout, error);

	metric_defs_free(&others);
	return status;
}
