#include "event/probe_open.h"

#include "base/file.h"
#include "event/encode.h"
#include "event/generic.h"
#include "event/group.h"
#include "event/meaning.h"
#include "event/perf.h"
#include "machine/policy.h"

#include <errno.h>

struct probe_site {
	const struct machine *machine;
	const char *pmu;
	struct perf_target target;
};

struct perf_event_attr probe_attr(const struct perf_event_attr *asked, bool real_tracepoint)
{
	struct perf_event_attr attr = *asked;

	attr.sample_period = attr.freq = attr.precise_ip = 0;
	if (attr.type == PERF_TYPE_TRACEPOINT && !real_tracepoint) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_DUMMY;
	}
	return attr;
}

static int open_counting(const struct probe_site *site, const struct perf_event_attr *asked, perf_group *group)
{
	struct perf_event_attr attr = probe_attr(asked, false);

	return perf_group_add(group, &attr, site->target);
}

static bool is_of_other_pmu(const struct machine *machine, const struct perf_event_attr *attr)
{
	for (int type = 0; type < machine->n_types; type++)
		if (machine->types[type].pmu_type == attr->type)
			return false;
	return attr->type >= PERF_TYPE_MAX;
}

/* There, whether an event includes guests was chosen with care, and is not to be changed. */
static bool is_on_mediated_pmu(const struct machine *machine, const struct perf_event_attr *attr)
{
	bool is_software = attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
	                   attr->type == PERF_TYPE_BREAKPOINT;

	return !is_software && !is_of_other_pmu(machine, attr) && policy_has_mediated_pmu(machine);
}

/* Apple's PMUs insist on exclude_guest; msr and most uncore PMUs refuse every exclude bit. */
static int open_trying_excludes(const struct probe_site *site, struct perf_event_attr *attr, perf_group *group)
{
	struct perf_event_attr other = *attr;
	int status = open_counting(site, attr, group);

	if ((status != -EINVAL && status != -EOPNOTSUPP) || attr->exclude_host ||
	    is_on_mediated_pmu(site->machine, attr))
		return status;
	other.exclude_guest = !attr->exclude_guest;

	int second = open_counting(site, &other, group);

	if (second < 0)
		return status;
	*attr = other;
	return second;
}

/* Before Linux 6.6, Arm's PMUs do not take a generic event that names one of them. */
static int open_trying_alias(const struct probe_site *site, struct perf_event_attr *attr, perf_group *group)
{
	const char *name = generic_arm_alias(attr->type, attr->config & PERF_HW_EVENT_MASK);
	struct encoding alias = { .attr = *attr };
	int status = open_trying_excludes(site, attr, group);

	if (status != -ENOENT || !name || !(attr->config >> PERF_PMU_TYPE_SHIFT))
		return status;
	alias.attr.type = (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT);
	alias.attr.config = 0;
	if (!encode_alias(site->machine, site->pmu, name, &alias))
		return status;
	status = open_trying_excludes(site, &alias.attr, group);
	if (status >= 0)
		*attr = alias.attr;
	return status;
}

/* With exclude_kernel these open, and read 0 for ever. */
static bool happens_in_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
	        attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* Of the kernel's own tracepoints, only those of system calls fire with the user's registers. */
bool probe_counts_in_user_mode(const struct perf_event_attr *attr, const char *canonical)
{
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return strncmp(canonical, "syscalls:", strlen("syscalls:")) == 0;
	return !happens_in_kernel(attr);
}

static enum fault classify(int code)
{
	if (perf_is_denial(code))
		return FAULT_DENIED;
	if (code == ENOENT || code == ENXIO || code == ENODEV || code == EOPNOTSUPP)
		return FAULT_ABSENT;
	return code == ENOSPC ? FAULT_NO_BREAKPOINT : FAULT_REFUSED;
}

static struct verdict verdict_of(int status)
{
	return (struct verdict){ .fault = status < 0 ? classify(-status) : FAULT_NONE, .code = -MIN(status, 0) };
}

static int open_in_allowed_mode(const struct probe_site *site, struct perf_event_attr *attr, const char *canonical,
                                perf_group *group, struct verdict *verdict)
{
	int status = open_trying_alias(site, attr, group);

	*verdict = verdict_of(status);
	if (verdict->fault != FAULT_DENIED || site->target.pid != 0)
		return status;
	if (counts_any_thread(site->machine, site->pmu, attr)) {
		verdict->fault = FAULT_NEEDS_CPUS;
		return status;
	}
	if (attr->exclude_kernel)
		return status;
	if (attr->exclude_user || !probe_counts_in_user_mode(attr, canonical)) {
		verdict->fault = FAULT_NEEDS_KERNEL;
		return status;
	}
	attr->exclude_kernel = attr->exclude_hv = true;
	status = open_trying_alias(site, attr, group);
	*verdict = verdict_of(status);
	verdict->user_only = status >= 0;
	/* msr, for one, cannot tell the modes apart. */
	if (status == -EINVAL && is_of_other_pmu(site->machine, attr))
		verdict->fault = FAULT_NEEDS_KERNEL;
	return status;
}

static int open_member(const struct probe_site *site, struct perf_event_attr *attr, const char *canonical,
                       perf_group *group, struct verdict *verdict)
{
	struct perf_event_attr alone = *attr;

	if (attr->exclude_kernel && happens_in_kernel(attr)) {
		verdict->fault = FAULT_NEVER_IN_USER;
		return -1;
	}
	if (group->n && (attr->pinned || attr->exclusive)) {
		verdict->fault = FAULT_NOT_LEADER;
		return -1;
	}

	int status = open_in_allowed_mode(site, attr, canonical, group, verdict);

	if (status == -EOPNOTSUPP && !attr->exclude_guest && is_on_mediated_pmu(site->machine, attr))
		verdict->fault = FAULT_GUEST_HAS_PMU;
	if (!group->n || verdict->code != EINVAL)
		return status;

	perf_group solo = { 0 };

	if (open_in_allowed_mode(site, &alone, canonical, &solo, verdict) == 0)
		verdict->fault = FAULT_MISFIT;
	perf_group_close(&solo);
	return status;
}

/* The kernel checks a group against an empty PMU. With the watchdog's event as a member, the check is for the real one.
 */
static void open_watchdog(const struct probe_site *site, int type, perf_group *group)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.exclude_guest = 1,
	};

	if (site->machine->n_types > 1)
		attr.config |= (uint64_t)site->machine->types[type].pmu_type << PERF_PMU_TYPE_SHIFT;
	open_trying_alias(site, &attr, group);
}

/* For the member that was opened last. One that is withheld leaves the group again, and its counter to the others. */
static int keep_if_counted(struct hypervisor_probe *hypervisor, int type, const struct perf_event_attr *attr,
                           perf_group *group, struct verdict *verdict)
{
	enum proof proof = probe_hypervisor(hypervisor, type, attr);

	verdict->is_unproven = proof == PROOF_LACKING;
	if (proof != PROOF_WITHHELD)
		return 0;
	*verdict = (struct verdict){ .fault = FAULT_WITHHELD };
	file_close(&group->at[--group->n]);
	return -1;
}

/* Some uncore drivers, such as AMD's in Linux 5.10, do not check a group's size: one too large never runs. */
static void find_starved_member(const struct probe_site *site, const struct plan_instance *instance,
                                struct open_result *tried)
{
	perf_attrs attrs = { 0 };

	vec_each(slot, &instance->slots)
		*vec_push(&attrs) = probe_attr(&slot->attr, false);

	size_t n = trial_count_running((struct trial_place){ site->machine, TYPE_ALL, site->target.cpu }, &attrs);

	if (n < attrs.n) {
		tried->misfit = instance->slots.at[n].member;
		tried->is_starved = true;
	}
	vec_free(&attrs);
}

struct open_result probe_open(const struct plan_group *group, struct plan_instance *instance,
                              struct hypervisor_probe *hypervisor, bool beside_watchdog, held_breakpoints *held)
{
	bool uncore = group->kind == GROUP_UNCORE;
	/* Arm's check of a group's size passes over a disabled leader, unless it waits for an exec. */
	struct probe_site site = { hypervisor->machine, instance->pmu, { .cpu = -1, .on_exec = true } };
	struct open_result tried = { .verdicts = mem_alloc(group->members.n, sizeof(*tried.verdicts)), .misfit = -1 };
	perf_group opened = { 0 };
	VEC(int) breakpoints = { 0 }; /* their places in it */

	if (uncore)
		site.target = (struct perf_target){ .pid = -1, .cpu = cpuset_next(&instance->cpus, 0) };
	vec_each(asked, &instance->asked) {
		struct plan_slot slot = *asked;
		struct verdict helper, *verdict = slot.member < 0 ? &helper : &tried.verdicts[slot.member];
		const char *canonical = slot.member < 0 ? "" : group->members.at[slot.member].canonical;

		/* The next in line leads in place of a leader that cannot be counted. */
		slot.attr.pinned |= !opened.n && instance->asked.at[0].attr.pinned;
		slot.attr.exclusive |= !opened.n && instance->asked.at[0].attr.exclusive;

		int status = open_member(&site, &slot.attr, canonical, &opened, verdict);

		if (status == 0 && group->kind == GROUP_CORE &&
		    (slot.member < 0 || group->origin->events.at[slot.member].kind == GROUP_CORE))
			status = keep_if_counted(hypervisor, instance->type, &slot.attr, &opened, verdict);
		if (verdict->fault == FAULT_MISFIT && tried.misfit < 0)
			tried.misfit = slot.member;
		if (status < 0)
			continue;
		if (slot.attr.type == PERF_TYPE_BREAKPOINT)
			*vec_push(&breakpoints) = (int)opened.n - 1;
		if (beside_watchdog && opened.n == 1)
			open_watchdog(&site, instance->type, &opened);
		slot.event = mem_strdup(asked->event);
		*vec_push(&instance->slots) = slot;
	}
	for (size_t i = 0; i < breakpoints.n && tried.misfit < 0; i++) {
		*vec_push(held) = opened.at[breakpoints.at[i]];
		opened.at[breakpoints.at[i]] = -1;
	}
	vec_free(&breakpoints);
	perf_group_close(&opened);
	if (uncore && tried.misfit < 0)
		find_starved_member(&site, instance, &tried);
	return tried;
}

struct probe_fit probe_fit_new(const struct machine *machine, const char *pmu)
{
	struct probe_fit fit = { .machine = machine,
		                 .pmu = pmu,
		                 .type = machine_find_type(machine, pmu),
		                 .target = { .cpu = -1, .on_exec = true } };
	struct encoding slots = { 0 };
	struct cpuset cpus;

	if (fit.type == TYPE_ALL && pmu_read_cpus(machine, pmu, "cpumask", &cpus))
		fit.target = (struct perf_target){ .pid = -1, .cpu = cpuset_next(&cpus, 0) };
	if (fit.type != TYPE_ALL && encode_alias(machine, pmu, "slots", &slots)) {
		fit.slots = slots.attr;
		fit.slots.type = machine->types[fit.type].pmu_type;
		fit.slots.exclude_guest = 1;
	}
	return fit;
}

bool probe_fit_needs_slots(const struct probe_fit *fit, const struct perf_event_attr *attr)
{
	return fit->slots.type && attr->type == fit->slots.type &&
	       (attr->config == fit->slots.config || group_is_topdown_metric(attr->config));
}

static enum fault open_to_fit(struct probe_fit *fit, struct perf_event_attr attr)
{
	struct probe_site site = { fit->machine, fit->pmu, fit->target };
	struct verdict verdict = { 0 };

	if (open_member(&site, &attr, "", &fit->group, &verdict) == 0)
		*vec_push(&fit->opened) = attr;
	return verdict.fault;
}

void probe_fit_start(struct probe_fit *fit, bool with_slots)
{
	perf_group_close(&fit->group);
	fit->opened.n = fit->n_members = 0;
	fit->must_run = fit->target.pid < 0;
	fit->has_slots = with_slots;
	if (with_slots)
		open_to_fit(fit, fit->slots);
	if (fit->type != TYPE_ALL && policy_has_watchdog(fit->machine))
		open_watchdog(&(struct probe_site){ fit->machine, fit->pmu, fit->target }, fit->type, &fit->group);
}

bool probe_fit_add(struct probe_fit *fit, const struct perf_event_attr *const *attrs, size_t n)
{
	struct trial_place place = { fit->machine, fit->type, fit->target.cpu };
	size_t had = fit->group.n;
	bool fits = fit->n_members + n <= GROUP_MEMBERS_MAX / (size_t)fit->machine->n_types;

	for (size_t i = 0; i < n && fits; i++) {
		if (attrs[i] && probe_fit_needs_slots(fit, attrs[i]))
			fits = fit->has_slots; /* and they take no other counter */
		else if (attrs[i])
			fits = open_to_fit(fit, *attrs[i]) != FAULT_MISFIT;
	}
	if (fits && fit->must_run && fit->group.n > had)
		fits = trial_count_running(place, &fit->opened) == fit->opened.n;
	for (; !fits && fit->group.n > had; fit->opened.n--)
		file_close(&fit->group.at[--fit->group.n]);
	fit->n_members += fits ? n : 0;
	return fits;
}

void probe_fit_free(struct probe_fit *fit)
{
	vec_free(&fit->opened);
	perf_group_close(&fit->group);
}
