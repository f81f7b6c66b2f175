#include "output/explain.h"

#include "base/file.h"
#include "event/perf.h"
#include "event/vendor.h"
#include "machine/pmu.h"
#include "machine/privilege.h"
#include "machine/tracefs.h"

#include <linux/capability.h>

#define SPARE_DESCRIPTORS 32

/* Takes over the line. */
static void add_line(strings *list, char *line)
{
	if (strings_has(list, line))
		free(line);
	else
		*vec_push(list) = line;
}

static void examine_pmus(struct diagnosis *diagnosis)
{
	const struct machine *machine = diagnosis->machine;
	strings pmus = pmu_names(machine);

	diagnosis->has_pmu = perf_has_pmu(machine);
	diagnosis->is_virtual = policy_is_virtual(machine);
	diagnosis->vendor_tables = vendor_count_tables();
	vec_each(pmu, &pmus)
		if (machine_find_type(machine, *pmu) == TYPE_ALL)
			strings_add(&diagnosis->other_pmus, *pmu);
	strings_free(&pmus);
	for (int type = 0; diagnosis->has_pmu && type < machine->n_types; type++) {
		struct capacity capacity = diagnosis->capacities[type] = probe_capacity(machine, type);

		if (capacity.run == capacity.open)
			continue;

		char *advice = perf_advise_starved(machine);

		add_line(&diagnosis->notes,
		         mem_printf("on %s a group of %d opens, but only one of %d runs. Most likely %s",
		                    machine->types[type].name, capacity.open, capacity.run, advice));
		free(advice);
	}
}

static void examine_permissions(struct diagnosis *diagnosis)
{
	static const struct {
		int number;
		const char *name;
	} capabilities[] = {
		{ CAP_PERFMON, "cap_perfmon" },       { CAP_BPF, "cap_bpf" },       { CAP_SYS_ADMIN, "cap_sys_admin" },
		{ CAP_SYS_PTRACE, "cap_sys_ptrace" }, { CAP_SYSLOG, "cap_syslog" }, { CAP_IPC_LOCK, "cap_ipc_lock" },
	};
	const struct machine *machine = diagnosis->machine;
	int self = perf_try_self(), cpus = perf_try_cpus(machine), tracefs = tracefs_open(machine);

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
		if (privilege_has(capabilities[i].number))
			strings_add(&diagnosis->capabilities, capabilities[i].name);
	diagnosis->policy = policy_read(machine);
	diagnosis->may_count_self = self == 0;
	diagnosis->may_count_cpus = cpus == 0;
	diagnosis->has_tracepoints = tracefs >= 0;
	file_close(&tracefs);
	if (perf_is_denial(self))
		add_line(&diagnosis->obstacles, perf_advise_denied(machine, self, false));
	else if (perf_is_denial(cpus))
		add_line(&diagnosis->notes, perf_advise_denied(machine, cpus, true));
}

static void examine_limits(struct diagnosis *diagnosis)
{
	const struct machine *machine = diagnosis->machine;
	size_t needed = SPARE_DESCRIPTORS;

	getrlimit(RLIMIT_NOFILE, &diagnosis->descriptors);
	getrlimit(RLIMIT_MEMLOCK, &diagnosis->locked_bytes);
	vec_each(group, &diagnosis->plan->groups) {
		vec_each(instance, &group->instances) {
			const struct cpuset *cpus = &machine->online;

			if (group->kind == GROUP_UNCORE)
				cpus = &instance->cpus;
			else if (instance->type != TYPE_ALL)
				cpus = &machine->types[instance->type].cpus;
			needed += instance->slots.n * (size_t)cpuset_count(cpus);
		}
	}
	if (needed > diagnosis->descriptors.rlim_max && diagnosis->may_count_cpus)
		add_line(&diagnosis->obstacles,
		         mem_printf("these groups need about %zu descriptors, and the hard limit is %llu. "
		                    "Raise it: sudo prlimit --pid $$ --nofile=%zu",
		                    needed, (unsigned long long)diagnosis->descriptors.rlim_max, 2 * needed));
}

static void run_instance(struct diagnosis *diagnosis, size_t number, const struct plan_instance *instance)
{
	struct run_result outcome = probe_run(diagnosis->plan, instance, diagnosis->machine);

	if (outcome.result == RUN_FAILED && outcome.reason)
		add_line(&diagnosis->obstacles,
		         mem_printf("group %zu on %s: %s", number, instance->pmu, outcome.reason));
	if (instance->reason)
		mem_append(&outcome.reason, "%s%s", outcome.reason ? "; " : "", instance->reason);
	*vec_push(&diagnosis->outcomes) = outcome;
}

static void note_missing_pmu(struct diagnosis *diagnosis)
{
	struct advice advice = perf_advise_no_pmu(diagnosis->machine);
	bool said = false;

	vec_each(line, &diagnosis->obstacles)
		said |= strstr(*line, advice.cause) != NULL;
	if (!said)
		add_line(&diagnosis->notes, mem_printf("%s. %s", advice.cause, advice.remedy));
	advice_free(&advice);
}

void diagnosis_make(struct diagnosis *diagnosis, const struct plan *plan, const metrics *bound,
                    const struct source_wish *wish)
{
	*diagnosis = (struct diagnosis){ .machine = wish->machine, .plan = plan, .metrics = bound };
	examine_permissions(diagnosis);
	vec_each(notice, &plan->notices)
		add_line(notice->level == NOTICE_PROBLEM ? &diagnosis->obstacles : &diagnosis->notes,
		         mem_strdup(notice->text));
	examine_pmus(diagnosis);
	if (!diagnosis->has_pmu)
		note_missing_pmu(diagnosis);
	examine_limits(diagnosis);
	diagnosis->source = source_choose(wish, &diagnosis->source_why);
	for (size_t i = 0; i < plan->groups.n; i++)
		vec_each(instance, &plan->groups.at[i].instances)
			run_instance(diagnosis, i + 1, instance);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	strings_free(&diagnosis->other_pmus);
	strings_free(&diagnosis->capabilities);
	strings_free(&diagnosis->obstacles);
	strings_free(&diagnosis->notes);
	vec_each(outcome, &diagnosis->outcomes)
		free(outcome->reason);
	vec_free(&diagnosis->outcomes);
	free(diagnosis->source_why);
}

size_t explain_fields(const struct perf_event_attr *attr, struct attr_field fields[ATTR_FIELDS_MAX])
{
	const struct attr_field all[] = {
		{ "type", attr->type, false },
		{ "config", attr->config, true },
		{ "config1", perf_attr_text(attr) ? 0 : attr->config1, true },
		{ "config2", attr->config2, true },
		{ "bp_type", attr->bp_type, false },
		{ attr->freq ? "sample_freq" : "sample_period", attr->sample_period, false },
		{ "freq", attr->freq, false },
		{ "pinned", attr->pinned, false },
		{ "exclusive", attr->exclusive, false },
		{ "exclude_user", attr->exclude_user, false },
		{ "exclude_kernel", attr->exclude_kernel, false },
		{ "exclude_hv", attr->exclude_hv, false },
		{ "exclude_idle", attr->exclude_idle, false },
		{ "exclude_host", attr->exclude_host, false },
		{ "exclude_guest", attr->exclude_guest, false },
		{ "precise_ip", attr->precise_ip, false },
	};
	size_t n = 0;

	_Static_assert(ARRAY_SIZE(all) <= ATTR_FIELDS_MAX, "raise ATTR_FIELDS_MAX");
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (i < 2 || all[i].value)
			fields[n++] = all[i];
	return n;
}

const char *explain_modes(const struct plan_group *group, const struct plan_instance *instance,
                          const struct plan_slot *asked)
{
	vec_each(slot, &instance->slots) {
		if (slot->member != asked->member)
			continue;

		bool user = slot->member < 0 ? !slot->attr.exclude_user : group->members.at[slot->member].user;
		bool kernel = slot->member < 0 ? !slot->attr.exclude_kernel : group->members.at[slot->member].kernel;

		return modes_name(user, kernel);
	}
	return NULL;
}
