/* What the profiler has to show, and what the user should know about it. */
#include "profile/profiler_state.h"

#include "base/clock.h"
#include "event/perf.h"
#include "profile/branches.h"
#include "profile/rows.h"

#include <errno.h>

#define BRANCHES_IN_SNAPSHOT 1000

const struct layout *profiler_layout(const struct profiler *profiler)
{
	return profiler->layout;
}

bool profiler_has_group(const struct profiler *profiler, int group)
{
	for (int type = 0; type < profiler->configs.n_types; type++)
		if (sample_configs_get(&profiler->configs, group, type)->slots.n)
			return true;
	return false;
}

bool profiler_has_branches(const struct profiler *profiler, int group)
{
	for (int type = 0; type < profiler->configs.n_types; type++) {
		const struct sample_config *config = sample_configs_get(&profiler->configs, group, type);

		if (config->slots.n && sample_config_attr(config)->branch_sample_type)
			return true;
	}
	return false;
}

int profiler_leader(const struct profiler *profiler, int group)
{
	if (configs_sample_with(&profiler->configs, group, profiler->groups[group].wanted))
		return profiler->groups[group].wanted;
	for (int member = 0; member < profiler->layout->groups.at[group].n_members; member++)
		if (configs_sample_with(&profiler->configs, group, member))
			return member;
	return -1;
}

bool profiler_is_estimate(const struct profiler *profiler, int group, int member)
{
	for (int type = 0; type < profiler->configs.n_types; type++) {
		const struct sample_config *config = sample_configs_get(&profiler->configs, group, type);

		for (size_t i = 0; i < config->slots.n; i++)
			if (config->slots.at[i].member == member && i != config->sampler)
				return true;
	}
	return false;
}

struct report *profiler_report(const struct profiler *profiler, int group, const struct tree_query *query)
{
	const struct profiled_group *profiled = &profiler->groups[group];

	return rows_report(&profiler->profile, group, profiled->layout, &profiled->metrics,
	                   query ?: &(struct tree_query){ 0 });
}

struct branch_report profiler_branches(const struct profiler *profiler, int group, size_t limit)
{
	return branches_report(&profiler->profile.branches, &profiler->profile.resolver.functions, &profiler->configs,
	                       group, limit);
}

void profiler_each_stack(const struct profiler *profiler, int group, int member, stack_visit *visit, void *context)
{
	const struct profile *profile = &profiler->profile;
	const char *names[STACK_DEPTH_MAX];

	vec_each(item, &profile->stacks.entries) {
		const struct hist_entry *stack = *item;

		if (stack->group != group)
			continue;
		for (size_t i = 0; i < stack->n_words; i++)
			names[stack->n_words - 1 - i] =
				functions_find(&profile->resolver.functions, stack->words[i])->name;
		visit(context, names, stack->n_words,
		      cost_scaled(stack->values[STACK_COUNTS + member], profile_coverage(profile, group, stack->type)));
	}
}

static int first_sampled_member(const struct profiler *profiler)
{
	int group = 0;

	while (!profiler_has_group(profiler, group))
		group++;

	const struct layout_group *members = &profiler->layout->groups.at[group];
	int member = profiler_leader(profiler, group);

	for (int i = 0; member < 0; i++)
		if (profiler_is_estimate(profiler, group, i) || i + 1 == members->n_members)
			member = i;
	return members->first + member;
}

int profiler_find_member(const struct profiler *profiler, const char *name, struct error *error)
{
	const struct layout *layout = profiler->layout;
	int found = name ? layout_find_member(layout, 0, (int)layout->members.n, name) : first_sampled_member(profiler);
	char *known = NULL;

	if (found >= 0) {
		int group = layout_group_of(layout, found), member = found - layout->groups.at[group].first;

		if (!name || profiler_leader(profiler, group) == member ||
		    profiler_is_estimate(profiler, group, member))
			return found;
		return error_set(error, ENODEV, "%s cannot be counted here", layout->members.at[found].name);
	}
	vec_each(member, &layout->members)
		mem_append(&known, "%s%s", known ? ", " : "", member->name);
	error_set(error, EINVAL, "--member '%.80s' is not among the events\n  They are: %s", name, known);
	free(known);
	return -EINVAL;
}

struct profile_snapshot profiler_snapshot(struct profiler *profiler)
{
	const struct sample_stats *now = &profiler->stats, *before = &profiler->snapshot_stats;
	struct profile_snapshot snapshot = {
		.layout = profiler->layout,
		.groups = mem_alloc(profiler->layout->groups.n, sizeof(struct profile_group)),
		.time_ns = profiler->last_tick - profiler->opened_at,
		.interval_ns = profiler->last_tick - profiler->snapshot_at,
		.wall_ns = clock_read(CLOCK_REALTIME) - (clock_now() - profiler->last_tick),
		.skew_ns = profiler->snapshot_reading_ns + profiler->reading_ns,
		.stats = { now->samples - before->samples, now->lost - before->lost,
		           now->throttled - before->throttled },
		.notices = &profiler->notices,
	};

	for (int g = 0; g < (int)profiler->layout->groups.n; g++) {
		snapshot.groups[g] =
			(struct profile_group){ .report = profiler_report(profiler, g, NULL),
			                        .is_sampled = profiler_has_group(profiler, g),
			                        .leader = profiler_leader(profiler, g),
			                        .has_branches = profiler_has_branches(profiler, g),
			                        .branches = profiler_branches(profiler, g, BRANCHES_IN_SNAPSHOT) };
		for (int i = 0; i < profiler->layout->groups.at[g].n_members; i++)
			snapshot.groups[g].estimates[i] = profiler_is_estimate(profiler, g, i);
	}
	profiler->snapshot_stats = profiler->stats;
	profiler->snapshot_at = profiler->last_tick;
	profiler->snapshot_reading_ns = profiler->reading_ns;
	return snapshot;
}

void profile_snapshot_free(struct profile_snapshot *snapshot)
{
	for (size_t g = 0; g < snapshot->layout->groups.n; g++) {
		report_free(snapshot->groups[g].report);
		branch_report_free(&snapshot->groups[g].branches);
	}
	free(snapshot->groups);
}

struct sample_stats profiler_stats(const struct profiler *profiler)
{
	return profiler->stats;
}

const notices *profiler_notices(const struct profiler *profiler)
{
	return &profiler->notices;
}

static void explain_members(struct profiler *profiler, int group)
{
	const struct plan_group *planned = &profiler->setup.plan.groups.at[group];
	char *estimates = NULL;

	for (int i = 0; i < (int)planned->members.n; i++) {
		const struct member *member = &planned->members.at[i];

		if (member->kind != MEMBER_COUNTER)
			notices_add(&profiler->notices, NOTICE_PROBLEM, "%s is no perf event, so it cannot be profiled",
			            member->name);
		if (profiler_is_estimate(profiler, group, i))
			mem_append(&estimates, "%s%s", estimates ? ", " : "", member->name);
	}
	if (estimates)
		notices_add(
			&profiler->notices, NOTICE_INFO,
			"costs of %.600s are estimates: a member that does not lead is charged to wherever the leader "
			"fired. {...}:N makes the Nth member lead",
			estimates);
	free(estimates);
}

static void explain_starvation(struct profiler *profiler, int group)
{
	for (int type = 0; type < profiler->configs.n_types; type++) {
		if (profile_coverage(&profiler->profile, group, type) > 0)
			continue;

		char *advice = perf_advise_starved(profiler->machine);

		notices_add(&profiler->notices, NOTICE_PROBLEM, "%.300s never got the counters on %s: %s",
		            profiler->layout->groups.at[group].name, profiler->layout->types[type], advice);
		free(advice);
	}
}

void profiler_explain(struct profiler *profiler)
{
	const struct resolver *resolver = &profiler->profile.resolver;
	notices *list = &profiler->notices;

	notices_free(list);
	notices_extend(list, &profiler->setup.plan.notices);
	notices_extend(list, &profiler->standing);
	notices_extend(list, &profiler->choices);
	if (profiler->sampler)
		sampler_explain(profiler->sampler, list);
	for (int group = 0; group < profiler->configs.n_groups; group++) {
		explain_members(profiler, group);
		explain_starvation(profiler, group);
	}
	if (profile_has_gap(&profiler->profile))
		notices_add(list, NOTICE_INFO,
		            "costs are lower bounds: some threads or CPUs, or a cgroup that was made again, were not "
		            "sampled all the time");
	if (profiler->stats.lost)
		notices_add(list, NOTICE_INFO,
		            "samples were lost; their costs stand under [lost]. Lower the rate with -F");
	if (profiler->stats.throttled)
		notices_add(
			list, NOTICE_INFO,
			"the kernel throttled sampling; costs meanwhile stand under [lost]. Lower the rate with -F");
	if (profiler->profile.overflowed)
		notices_add(
			list, NOTICE_INFO,
			"too many different stacks or branches: further callers stand under [truncated], and further "
			"branches are left out");
	if (resolver->denied)
		notices_add(
			list, NOTICE_PROBLEM,
			"functions of process %d, and of any like it, are [unknown]: this user may not read its memory "
			"map or its files. Run as its owner, or as root",
			resolver->denied);
	if (resolver->sought_kernel && !resolver->kernel.symbols.n)
		notices_add(list, NOTICE_INFO,
		            "kernel functions have no names: /proc/kallsyms takes CAP_SYSLOG, and kernel.kptr_restrict "
		            "below 2");
}
