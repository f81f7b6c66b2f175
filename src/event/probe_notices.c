/* What the probe tells of members that do not count: each instance's reason, and the plan's notices. */
#include "event/probe.h"

#include <errno.h>

#define NAMES_SHOWN 4

static struct advice advise_refused(const struct resolved *event, int code, const char *where)
{
	const struct perf_event_attr *attr = &event->on.at[0].attr;
	const char *remedy = NULL;

	if (code == EMFILE || code == ENFILE)
		return advice_new("no descriptors are left", "Raise the limit with ulimit -n");
	if (attr->type == PERF_TYPE_BREAKPOINT)
		remedy = "It takes 1, 2, 4 or 8 bytes at an address aligned to that, and x86 has :w and :rw but no :r";
	else if (attr->exclude_user || attr->exclude_kernel || attr->exclude_idle || attr->exclude_host)
		remedy = "Try it without modifiers";
	return (struct advice){ mem_printf("refused by %s (%s)", where, strerror(code)), mem_strdup(remedy) };
}

static struct advice advise_any_thread(const struct machine *machine, int code)
{
	struct advice advice = perf_explain_denial(machine, code, true);

	mem_append(&advice.cause, ", and any=1 counts the core's other thread too");
	return advice;
}

/* `where` is a PMU's name, or "this CPU". Not for FAULT_NONE or FAULT_MISFIT. */
static struct advice complaint_advise(const struct machine *machine, const struct resolved *event,
                                      struct verdict verdict, const char *where)
{
	if (event->missing.cause)
		return advice_new(event->missing.cause, event->missing.remedy);
	switch (verdict.fault) {
	case FAULT_REFUSED:
		return advise_refused(event, verdict.code, where);
	case FAULT_DENIED:
		return perf_explain_denial(machine, verdict.code, event->kind == GROUP_UNCORE);
	case FAULT_NEEDS_KERNEL:
		return perf_advise_user_mode(machine);
	case FAULT_NEEDS_CPUS:
		return advise_any_thread(machine, verdict.code);
	case FAULT_NEVER_IN_USER:
		return advice_new("only the kernel switches tasks, and kernel mode is left out", "Drop :u there");
	case FAULT_NOT_LEADER:
		return advice_new("only a group's leader can be pinned or exclusive",
		                  "Put :D or :e after the closing brace");
	case FAULT_NO_BREAKPOINT:
		return advice_new("the CPU's breakpoint registers are all taken", "Use fewer breakpoints");
	case FAULT_GUEST_HAS_PMU:
		return advice_new("a KVM guest has the PMU to itself while it runs",
		                  "Drop :G, or count inside the guest");
	case FAULT_WITHHELD:
		return (struct advice){
			mem_printf("the hypervisor withholds events of %s, which stay 0 on work that causes them",
			           where),
			mem_strdup("Use a bare-metal machine, or a guest with more of the host's PMU")
		};
	default:
		return (struct advice){ mem_printf("no such event on %s", where), NULL };
	}
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Members that share a cause share a notice. Takes over the advice. */
static void complaints_add(complaints *list, struct advice advice, const char *preset, const char *member)
{
	struct complaint *same = NULL;

	vec_each(complaint, list)
		if (same_text(complaint->advice.cause, advice.cause) &&
		    same_text(complaint->advice.remedy, advice.remedy))
			same = complaint;
	if (same) {
		advice_free(&advice);
	} else {
		same = vec_push(list);
		*same = (struct complaint){ .advice = advice, .preset = mem_strdup(preset) };
	}
	if (!same_text(same->preset, preset)) {
		free(same->preset);
		same->preset = NULL;
	}
	if (!strings_has(&same->members, member))
		strings_add(&same->members, member);
}

static char *list_names(const strings *names)
{
	size_t shown = names->n > NAMES_SHOWN ? NAMES_SHOWN - 1 : names->n;
	char *text = NULL;

	for (size_t i = 0; i < shown; i++)
		mem_append(&text, "%s%.80s", i ? ", " : "", names->at[i]);
	if (shown < names->n)
		mem_append(&text, " and %zu more", names->n - shown);
	return text;
}

static void complaint_free(struct complaint *complaint)
{
	advice_free(&complaint->advice);
	free(complaint->preset);
	strings_free(&complaint->members);
}

static void complaints_flush(complaints *list, notices *out)
{
	vec_each(complaint, list) {
		char *names = list_names(&complaint->members), *line = mem_printf("%s: ", complaint->advice.cause);

		if (complaint->preset)
			mem_append(&line, "preset '%s' ", complaint->preset);
		mem_append(&line, "cannot count %s", names);
		if (complaint->advice.remedy)
			mem_append(&line, ". %s", complaint->advice.remedy);
		notices_add(out, NOTICE_PROBLEM, "%s", line);
		free(line);
		free(names);
		complaint_free(complaint);
	}
	vec_free(list);
}

static const char *ordinal_suffix(int number)
{
	static const char *const suffixes[] = { "th", "st", "nd", "rd" };

	return suffixes[number % 10 > 3 || number % 100 / 10 == 1 ? 0 : number % 10];
}

/* `number` counts the groups from 1. */
static char *complaint_of_misfit(const struct plan_group *group, size_t number, const char *pmu,
                                 const struct open_result *tried)
{
	int member = tried->misfit;

	return mem_printf("group %zu does not fit on %s: %s its %d%s member, '%.80s'. "
	                  "Split it in two, or add :W to let grouptop do so",
	                  number, pmu, tried->is_starved ? "no counter is left for" : "the kernel refused", member + 1,
	                  ordinal_suffix(member + 1), group->members.at[member].name);
}

static struct advice advise(struct probe *probe, const struct resolved *event, struct verdict verdict,
                            const char *where)
{
	if (probe_lacks_pmu(probe, event))
		return perf_advise_no_pmu(probe->machine);
	if (probe->denial && verdict.fault != FAULT_ABSENT)
		return perf_explain_denial(probe->machine, probe->denial, false);
	return complaint_advise(probe->machine, event, verdict, where);
}

static const struct verdict *verdict_on(const struct plan_group *group, const struct open_result *tried_all, int type,
                                        size_t m)
{
	static const struct verdict absent = { .fault = FAULT_ABSENT };

	for (size_t i = 0; i < group->instances.n; i++)
		if (group->instances.at[i].type == type || group->instances.at[i].type == TYPE_ALL)
			return &tried_all[i].verdicts[m];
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
	return !event->member.names_pmu || !event->on.n || resolved_on(event, pmu);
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
void probe_complain_of_hardware(struct probe *probe, const struct plan_group *group,
                                const struct open_result *tried_all, size_t m)
{
	const struct machine *machine = probe->machine;
	const struct verdict *first = verdict_on(group, tried_all, 0, m);
	bool shared = machine->n_types == 1 || !group->members.at[m].names_pmu || !group->origin->events.at[m].on.n;

	for (int type = 1; type < machine->n_types; type++)
		shared = shared && verdict_on(group, tried_all, type, m)->fault == first->fault;
	for (int type = 0; type < (shared ? 1 : machine->n_types); type++)
		if (is_expected(group, &group->origin->events.at[m], type, machine->types[type].name))
			complain(probe, group, m, *verdict_on(group, tried_all, type, m),
			         shared ? "this CPU" : machine->types[type].name, &probe->complaints);
}

static const char *place_in_words(const struct plan_group *group, const struct plan_instance *instance,
                                  const struct resolved *event)
{
	if (event->kind == GROUP_SOFTWARE)
		return "this kernel";
	return group->kind == GROUP_SOFTWARE ? "this CPU" : instance->pmu;
}

void probe_give_reason(struct probe *probe, size_t index, size_t i, const struct open_result *tried)
{
	struct plan_group *group = &probe->plan->groups.at[index];
	struct plan_instance *instance = &group->instances.at[i];
	complaints own = { 0 };
	notices lines = { 0 };

	if (tried->misfit >= 0) {
		instance->reason = complaint_of_misfit(group, index + 1, instance->pmu, tried);
		notices_add(&probe->plan->notices, NOTICE_PROBLEM, "%s", instance->reason);
	}
	for (size_t m = 0; m < group->members.n; m++) {
		const struct resolved *event = &group->origin->events.at[m];
		bool core = event->kind == GROUP_CORE;
		const char *where = place_in_words(group, instance, event);

		if (!core || group->kind != GROUP_CORE || is_expected(group, event, instance->type, instance->pmu))
			complain(probe, group, m, tried->verdicts[m], where, &own);
		if (!core)
			complain(probe, group, m, tried->verdicts[m], where, &probe->complaints);
	}
	complaints_flush(&own, &lines);
	vec_each(line, &lines)
		mem_append(&instance->reason, "%s%s", instance->reason ? "; " : "", line->text);
	notices_free(&lines);
}

static void add_notice(struct probe *probe, enum notice_level level, const char *lead, struct advice advice)
{
	notices_add(&probe->plan->notices, level, "%s%s. %s", lead, advice.cause, advice.remedy);
	advice_free(&advice);
}

/* Where nothing at all may be counted, that is said first, and without a list of members. */
static void add_denial_notice(struct probe *probe)
{
	struct advice advice = perf_explain_denial(probe->machine, probe->denial, false);
	complaints *list = &probe->complaints;

	for (size_t i = list->n; i-- > 0;) {
		if (strcmp(list->at[i].advice.cause, advice.cause) == 0) {
			complaint_free(&list->at[i]);
			vec_remove(list, i);
		}
	}
	add_notice(probe, NOTICE_PROBLEM, "", advice);
}

static void add_unproven_notice(struct plan *plan)
{
	strings unproven = { 0 };

	vec_each(group, &plan->groups)
		vec_each(member, &group->members)
			if (member->is_unproven && !strings_has(&unproven, member->name))
				strings_add(&unproven, member->name);

	char *names = list_names(&unproven);

	if (names)
		notices_add(&plan->notices, NOTICE_INFO,
		            "the hypervisor withholds some events, and no test shows that it counts %s: a 0 there is "
		            "marked as a lower bound",
		            names);
	free(names);
	strings_free(&unproven);
}

/* For a host whose PMU is mediated. */
static void add_guest_notices(struct plan *plan)
{
	strings including = { 0 };
	bool leaves_out = false;

	vec_each(group, &plan->groups) {
		vec_each(instance, &group->instances) {
			vec_each(slot, &instance->slots) {
				if (slot->member < 0 || group->origin->events.at[slot->member].kind != GROUP_CORE)
					continue;
				leaves_out |= slot->attr.exclude_guest;
				if (!slot->attr.exclude_guest && !strings_has(&including, slot->event))
					strings_add(&including, slot->event);
			}
		}
	}

	char *names = list_names(&including);

	if (leaves_out)
		notices_add(&plan->notices, NOTICE_INFO,
		            "hardware events count the host only, since KVM hands the PMU to its guests here; CPU time "
		            "includes the guests'");
	if (names)
		notices_add(&plan->notices, NOTICE_PROBLEM,
		            "no KVM guest that has a PMU can start while guests are included in %s. Drop :G", names);
	free(names);
	strings_free(&including);
}

void probe_add_notices(struct probe *probe)
{
	if (probe->denial)
		add_denial_notice(probe);
	complaints_flush(&probe->complaints, &probe->plan->notices);
	add_unproven_notice(probe->plan);
	if (probe->plan->is_mediated)
		add_guest_notices(probe->plan);
	if (probe->plan->user_only)
		add_notice(probe, NOTICE_INFO, "counting in user mode only: ", perf_advise_user_mode(probe->machine));
}
