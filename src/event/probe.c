/* plan_probe: from opening each instance once to what every member counts. */
#include "event/probe.h"

#include "base/file.h"
#include "event/group.h"
#include "machine/policy.h"
#include "machine/privilege.h"

#define PRECISE_MAX 3

bool probe_lacks_pmu(struct probe *probe, const struct resolved *event)
{
	if (event->kind != GROUP_CORE)
		return false;
	if (!probe->pmu_tried)
		probe->has_pmu = perf_has_pmu(probe->machine);
	probe->pmu_tried = true;
	return !probe->has_pmu;
}

const struct plan_slot *plan_hardware_slot(const struct plan_group *group, const struct plan_instance *instance)
{
	vec_each(slot, &instance->slots)
		if (slot->member >= 0 && group->origin->events.at[slot->member].kind == GROUP_CORE)
			return slot;
	return NULL;
}

/* Each piece is probed, and split again if need be. */
static void split_group(struct probe *probe, size_t index, int misfit)
{
	struct plan *plan = probe->plan;
	struct plan_group *group = &plan->groups.at[index];
	struct resolved_group *first = group->origin;

	notices_add(&plan->notices, NOTICE_INFO, "%.200s does not fit%s%s, so it is split before '%.80s'", group->name,
	            group->kind == GROUP_CORE && policy_has_watchdog(probe->machine) ? " beside the NMI watchdog" : "",
	            first->weak ? "" : " and says :W", group->members.at[MAX(misfit, 1)].name);
	group->origin = NULL;
	plan_group_free(group);
	vec_push(&plan->groups);
	group = &plan->groups.at[index];
	memmove(group + 1, group, (plan->groups.n - index - 1) * sizeof(*group));
	group_build(group + 1, resolved_group_split(first, (size_t)MAX(misfit, 1)), probe->machine);
	group_build(group, first, probe->machine);
}

/* Software members alone would follow the task on to every core type, so they get one instance for all. */
static void become_software(struct plan_group *group)
{
	struct plan_instance *only = group->instances.at;

	while (group->instances.n > 1)
		plan_instance_free(&group->instances.at[--group->instances.n]);
	group->kind = GROUP_SOFTWARE;
	only->type = TYPE_ALL;
	free(only->pmu);
	only->pmu = mem_strdup("software");
	/* An added `slots` has nothing left to lead. */
	if (only->slots.n && only->slots.at[0].member < 0) {
		free(only->slots.at[0].event);
		vec_remove(&only->slots, 0);
	}
}

static void settle_slots(struct plan_group *group, const struct open_result *tried_all)
{
	bool hardware = false, rest = false;

	for (size_t i = 0; i < group->instances.n; i++) {
		hardware |= tried_all[i].misfit >= 0 || plan_hardware_slot(group, &group->instances.at[i]);
		if (tried_all[i].misfit >= 0)
			plan_slots_free(&group->instances.at[i].slots);
	}
	if (group->kind != GROUP_CORE)
		return;
	for (size_t member = 0; member < group->members.n; member++)
		rest |= group->members.at[member].kind != MEMBER_COUNTER ||
		        tried_all[0].verdicts[member].fault == FAULT_NONE;
	if (!hardware && rest) {
		become_software(group);
		return;
	}
	vec_each(instance, &group->instances)
		if (!plan_hardware_slot(group, instance))
			plan_slots_free(&instance->slots);
}

static void settle_sampling(struct probe *probe, const struct plan_group *group, const struct plan_instance *instance)
{
	vec_each(slot, &instance->slots) {
		bool most_precise = slot->member >= 0 && group->origin->events.at[slot->member].most_precise;

		if (probe->sampling) {
			/* caps/max_precise knows nothing of IBS, or of single events: the profiler tries each level. */
			slot->most_precise = most_precise;
			if (most_precise && instance->type != TYPE_ALL)
				slot->attr.precise_ip = PRECISE_MAX;
			continue;
		}
		if (slot->attr.precise_ip || most_precise)
			notices_add(&probe->plan->notices, NOTICE_INFO,
			            "the precise modifier :p is dropped from '%.80s': it applies to sampling only",
			            slot->event);
		slot->attr.sample_period = slot->attr.freq = slot->attr.precise_ip = 0;
	}
}

static bool is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* The name stays as typed, for formulas and scripts, so the label must say that it misleads. */
static void label_both_modes(struct probe *probe, struct member *member, const struct resolved *event)
{
	if ((event->member.user && event->member.kernel) || member->qualifier)
		return;
	member->qualifier = mem_strdup("u+k");
	member->meaning = mem_strdup("Time in user and kernel mode together: the clock cannot tell them apart");
	if (strpbrk(event->modifiers.letters, "ukh"))
		notices_add(
			&probe->plan->notices, NOTICE_INFO,
			"%s counts user and kernel mode together, whatever its modifiers; user_time and system_time "
			"tell them apart",
			member->canonical);
}

static void set_support(struct member *member, int type, enum support support)
{
	for (int i = 0; i < TYPES_MAX; i++)
		if (type == TYPE_ALL || type == i)
			member->support[i] = support;
}

static bool is_denial(struct probe *probe, const struct resolved *event, enum fault fault)
{
	return event->denied || (!probe_lacks_pmu(probe, event) &&
	                         (fault == FAULT_DENIED || fault == FAULT_NEEDS_KERNEL || fault == FAULT_NEEDS_CPUS));
}

static void settle_members(struct probe *probe, struct plan_group *group, const struct open_result *tried_all)
{
	for (size_t m = 0; m < group->members.n; m++) {
		struct member *member = &group->members.at[m];

		set_support(member, TYPE_ALL, member->kind == MEMBER_COUNTER ? SUPPORT_NO : SUPPORT_YES);
		for (size_t i = 0; i < group->instances.n; i++)
			if (is_denial(probe, &group->origin->events.at[m], tried_all[i].verdicts[m].fault))
				set_support(member, group->instances.at[i].type, SUPPORT_DENIED);
	}
	for (size_t i = 0; i < group->instances.n; i++) {
		vec_each(slot, &group->instances.at[i].slots) {
			if (slot->member < 0)
				continue;

			struct member *member = &group->members.at[slot->member];
			/* The clocks run on in both modes: for them, the exclude bits choose samples only. */
			bool both = is_clock(&slot->attr) && !probe->sampling;

			set_support(member, group->instances.at[i].type, SUPPORT_YES);
			if (both)
				label_both_modes(probe, member, &group->origin->events.at[slot->member]);
			member->is_unproven |= tried_all[i].verdicts[slot->member].is_unproven;
			member->user = both || !slot->attr.exclude_user;
			member->kernel = both || !slot->attr.exclude_kernel;
			probe->plan->user_only |= tried_all[i].verdicts[slot->member].user_only && !both;
		}
	}
}

static void settle_group(struct probe *probe, size_t index, const struct open_result *tried_all)
{
	struct plan_group *group = &probe->plan->groups.at[index];

	for (size_t m = 0; m < group->members.n; m++)
		if (group->origin->events.at[m].kind == GROUP_CORE)
			probe_complain_of_hardware(probe, group, tried_all, m);
	settle_slots(group, tried_all);
	settle_members(probe, group, tried_all);
	for (size_t i = 0; i < group->instances.n; i++) {
		settle_sampling(probe, group, &group->instances.at[i]);
		group_note_level_1(&group->instances.at[i], probe->machine);
		probe_give_reason(probe, index, i, &tried_all[i]);
	}
}

/* False if it was split instead. */
static bool probe_group(struct probe *probe, size_t index)
{
	struct plan_group *group = &probe->plan->groups.at[index];
	size_t n_tried = group->instances.n;
	struct open_result *tried_all = mem_alloc(n_tried, sizeof(*tried_all));
	held_breakpoints *held = &probe->breakpoints;
	size_t held_before = held->n;
	bool weak = group->members.n > 1 && (group->origin->weak || resolved_group_has(group->origin, 'W'));
	bool beside_watchdog = weak && group->kind == GROUP_CORE && policy_has_watchdog(probe->machine);
	int misfit = INT_MAX;

	for (size_t i = 0; i < n_tried; i++) {
		/* A group's instances are alternatives, so one's breakpoints must not stand in the way of the next. */
		while (held->n > held_before)
			file_close(&held->at[--held->n]);
		tried_all[i] = probe_open(group, &group->instances.at[i], &probe->hypervisor, beside_watchdog, held);
		if (tried_all[i].misfit >= 0)
			misfit = MIN(misfit, tried_all[i].misfit);
	}

	bool split = misfit != INT_MAX && weak;

	if (split)
		split_group(probe, index, misfit);
	else
		settle_group(probe, index, tried_all);
	while (split && held->n > held_before)
		file_close(&held->at[--held->n]);
	for (size_t i = 0; i < n_tried; i++)
		free(tried_all[i].verdicts);
	free(tried_all);
	return !split;
}

void plan_probe(struct plan *plan, const struct machine *machine, bool sampling)
{
	struct probe probe = { .plan = plan, .machine = machine, .sampling = sampling, .hypervisor.machine = machine };

	plan->is_mediated = policy_has_mediated_pmu(machine);
	groups_join_topdown(plan, machine);
	privilege_raise();

	int status = perf_try_self();

	probe.denial = perf_is_denial(status) && plan_needs_perf(plan) ? status : 0;
	for (size_t index = 0; index < plan->groups.n;)
		index += probe_group(&probe, index);
	if (!sampling)
		probe_multiplexing(&probe);
	privilege_lower();
	probe_add_notices(&probe);
	vec_each(fd, &probe.breakpoints)
		file_close(fd);
	vec_free(&probe.breakpoints);
}
