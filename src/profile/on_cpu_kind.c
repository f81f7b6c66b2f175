/* The usual kind of profile: one member of each group samples, and all are charged to where it fired. */
#include "profile/profiler_state.h"

#include "event/perf.h"

static struct sample_hooks open_hooks(struct profiler *profiler)
{
	return (struct sample_hooks){ .context = profiler->sampled,
		                      .charge = profile_charge,
		                      .count = profile_count,
		                      .preview = profile_preview,
		                      .record = profile_follow,
		                      .attached = profile_attach };
}

static void describe_sampling(struct profiler *profiler)
{
	for (int group = 0; group < profiler->configs.n_groups; group++)
		profiler->header.groups[group] = group_sampling_of(&profiler->configs, group, profiler->wanted[group]);
}

static void explain_members(const struct profiler *profiler, int group, notices *list)
{
	const struct plan_group *planned = &profiler->setup.plan.groups.at[group];
	char *estimates = NULL;

	for (int i = 0; i < (int)planned->members.n; i++) {
		const struct member *member = &planned->members.at[i];

		if (member->kind != MEMBER_COUNTER)
			notices_add(list, NOTICE_PROBLEM, "%s is no perf event, so it cannot be profiled",
			            member->name);
		if (profiler_is_estimate(profiler, group, i))
			mem_append(&estimates, "%s%s", estimates ? ", " : "", member->name);
	}
	if (estimates)
		notices_add(
			list, NOTICE_INFO,
			"costs of %.600s are estimates: a member that does not lead is charged to wherever the leader "
			"fired. {...}:N makes the Nth member lead",
			estimates);
	free(estimates);
}

static void explain_starvation(const struct profiler *profiler, const struct profile *profile, int group, notices *list)
{
	for (int type = 0; type < profiler->configs.n_types; type++) {
		if (profile_coverage(profile, group, type) > 0)
			continue;

		char *advice = profiler->sampled->by_task ? mem_strdup("it shares them with the counts that are "
		                                                       "recorded beside it. Use fewer events")
		                                          : perf_advise_starved(profiler->machine);

		notices_add(list, NOTICE_PROBLEM, "%.300s never got the counters on %s: %s",
		            profile->layout->groups.at[group].name, profile->layout->types[type], advice);
		free(advice);
	}
}

static void explain(const struct profiler *profiler, const struct profile *profile, notices *list)
{
	for (int group = 0; group < profiler->configs.n_groups; group++) {
		explain_members(profiler, group, list);
		explain_starvation(profiler, profile, group, list);
	}
	if (profiler->stats.lost)
		notices_add(list, NOTICE_INFO,
		            "samples were lost; their costs stand under [lost]. Lower the rate with -F");
	if (profiler->stats.throttled && profile_has_gap(profile))
		notices_add(list, NOTICE_INFO,
		            "the kernel throttled sampling; the costs meanwhile are left out. Lower the rate with -F");
	else if (profiler->stats.throttled)
		notices_add(list, NOTICE_INFO,
		            "the kernel throttled sampling and stopped counters; the totals and [lost] have estimates "
		            "of the costs meanwhile. Lower the rate with -F");
}

const struct profile_kind on_cpu_profile = {
	.stored_id = 0,
	.name = "on-CPU",
	.noun = "profile",
	.title = "Profile",
	.options = "--profile",
	.open = open_hooks,
	.describe_sampling = describe_sampling,
	.explain = explain,
};
