/* What the probe tells of members that do not count: each instance's reason, and the plan's notices. */
#include "event/probe.h"

static struct advice advise(struct probe *probe, const struct resolved *event, struct verdict verdict,
                            const char *where)
{
	if (probe_lacks_pmu(probe, event))
		return perf_advise_no_pmu(probe->machine);
	if (probe->denial && verdict.fault != FAULT_ABSENT)
		return perf_explain_denial(probe->machine, probe->denial, false);
	return complaint_advise(probe->machine, event, verdict, where);
}

static const struct verdict *verdict_on(const struct plan_group *group, const struct trial *trials, int type, size_t m)
{
	static const struct verdict absent = { FAULT_ABSENT, 0, false };

	for (size_t i = 0; i < group->instances.n; i++)
		if (group->instances.at[i].type == type || group->instances.at[i].type == TYPE_ALL)
			return &trials[i].verdicts[m];
	return &absent;
}

static bool is_faulty(const struct verdict *verdict)
{
	return verdict->fault != FAULT_NONE && verdict->fault != FAULT_MISFIT;
}

/* Whether the user can expect the member on this core type. */
static bool is_expected(const struct plan_group *group, const struct resolved *event, int type, const char *pmu)
{
	if (group->origin->only_type != TYPE_ALL)
		return group->origin->only_type == type;
	return !event->member.names_pmu || resolved_on(event, pmu);
}

static void complain(struct probe *probe, const struct plan_group *group, size_t m, struct verdict verdict,
                     const char *where, complaints *list)
{
	const struct resolved *event = &group->origin->events.at[m];

	if (event->member.kind != MEMBER_COUNTER || !is_faulty(&verdict))
		return;
	if (!event->on.n || verdict.code != 0 || strcmp(event->member.canonical, "slots") != 0)
		complaints_add(list, advise(probe, event, verdict, where), group->origin->preset, event->member.name);
	else if (!group->origin->preset)
		notices_add(&probe->plan->notices, NOTICE_INFO, "%s has no 'slots', and its topdown events need none",
		            where);
}

/* A fault that all core types share is told once. */
void probe_complain_of_hardware(struct probe *probe, const struct plan_group *group, const struct trial *trials,
                                size_t m)
{
	const struct machine *machine = probe->machine;
	const struct verdict *first = verdict_on(group, trials, 0, m);
	bool shared = machine->n_types == 1 || !group->members.at[m].names_pmu;

	for (int type = 1; type < machine->n_types; type++)
		shared = shared && verdict_on(group, trials, type, m)->fault == first->fault;
	for (int type = 0; type < (shared ? 1 : machine->n_types); type++)
		if (is_expected(group, &group->origin->events.at[m], type, machine->types[type].name))
			complain(probe, group, m, *verdict_on(group, trials, type, m),
			         shared ? "this CPU" : machine->types[type].name, &probe->complaints);
}

static const char *place_in_words(const struct plan_group *group, const struct plan_instance *instance,
                                  const struct resolved *event)
{
	if (event->kind == GROUP_SOFTWARE)
		return "this kernel";
	return group->kind == GROUP_SOFTWARE ? "this CPU" : instance->pmu;
}

void probe_give_reason(struct probe *probe, size_t index, size_t i, const struct trial *trial)
{
	struct plan_group *group = &probe->plan->groups.at[index];
	struct plan_instance *instance = &group->instances.at[i];
	complaints own = { 0 };
	notices lines = { 0 };

	if (trial->misfit >= 0) {
		instance->reason = complaint_of_misfit(group, index + 1, instance->pmu, trial->misfit);
		notices_add(&probe->plan->notices, NOTICE_PROBLEM, "%s", instance->reason);
	}
	for (size_t m = 0; m < group->members.n; m++) {
		const struct resolved *event = &group->origin->events.at[m];
		bool core = event->kind == GROUP_CORE;
		const char *where = place_in_words(group, instance, event);

		if (!core || group->kind != GROUP_CORE || is_expected(group, event, instance->type, instance->pmu))
			complain(probe, group, m, trial->verdicts[m], where, &own);
		if (!core)
			complain(probe, group, m, trial->verdicts[m], where, &probe->complaints);
	}
	complaints_flush(&own, &lines);
	vec_each(line, &lines)
		mem_append(&instance->reason, "%s%s", instance->reason ? "; " : "", line->text);
	notices_free(&lines);
}

static void tell(struct probe *probe, enum notice_level level, const char *lead, struct advice advice)
{
	notices_add(&probe->plan->notices, level, "%s%s. %s", lead, advice.cause, advice.remedy);
	advice_free(&advice);
}

/* Where nothing at all may be counted, that is said first, and without a list of members. */
static void tell_denial(struct probe *probe)
{
	struct advice advice = perf_explain_denial(probe->machine, probe->denial, false);
	complaints *list = &probe->complaints;

	for (size_t i = list->n; i-- > 0;) {
		if (strcmp(list->at[i].advice.cause, advice.cause) == 0) {
			complaint_free(&list->at[i]);
			vec_remove(list, i);
		}
	}
	tell(probe, NOTICE_PROBLEM, "", advice);
}

void probe_tell(struct probe *probe)
{
	if (probe->denial)
		tell_denial(probe);
	complaints_flush(&probe->complaints, &probe->plan->notices);
	if (probe->plan->user_only)
		tell(probe, NOTICE_INFO, "counting in user mode only: ", perf_advise_user_mode(probe->machine));
}
