#include "base/json.h"
#include "metric/vendor.h"
#include "output/explain.h"

#include <inttypes.h>

static void put_cpus(struct json *json, const char *key, const struct cpuset *cpus)
{
	char *list = cpuset_format(cpus);

	json_text(json, key, list);
	free(list);
}

static void put_slot(struct json *json, const struct plan_group *group, const struct plan_instance *instance,
                     const struct plan_slot *slot)
{
	struct attr_field fields[ATTR_FIELDS_MAX];
	size_t n = explain_fields(&slot->attr, fields);

	json_open(json, NULL, '{');
	json_text(json, "event", slot->event);
	json_open(json, "attr", '{');
	for (size_t i = 0; i < n; i++)
		fprintf(json_key(json, fields[i].name), fields[i].hex ? "\"0x%" PRIx64 "\"" : "%" PRIu64,
		        fields[i].value);
	json_close(json, '}');
	json_text(json, "modes", explain_modes(group, instance, slot));
	json_int_or_null(json, "member", slot->member >= 0, slot->member);
	if (slot->member >= 0) {
		json_text(json, "unit", group->members.at[slot->member].unit);
		json_text(json, "meaning", group->members.at[slot->member].meaning);
		fprintf(json_key(json, "scale"), "%.17g", group->members.at[slot->member].scale);
	}
	json_close(json, '}');
}

static void put_instance(struct json *json, const struct plan_group *group, const struct plan_instance *instance,
                         const struct run_result *outcome)
{
	json_open(json, NULL, '{');
	json_text(json, "pmu", instance->pmu);
	if (group->kind == GROUP_UNCORE)
		put_cpus(json, "cpus", &instance->cpus);
	if (outcome->result == RUN_NOT_TRIED)
		json_text(json, "runs", NULL);
	else
		json_bool(json, "runs", outcome->result == RUN_COUNTED);
	json_text(json, "reason", outcome->reason);
	json_open(json, "members", '[');
	vec_each(slot, &instance->asked)
		put_slot(json, group, instance, slot);
	json_close(json, ']');
	json_close(json, '}');
}

static void put_groups(struct json *json, const struct diagnosis *diagnosis)
{
	const struct run_result *outcome = diagnosis->outcomes.at;

	json_open(json, "groups", '[');
	vec_each(group, &diagnosis->plan->groups) {
		json_open(json, NULL, '{');
		json_text(json, "name", group->name);
		json_open(json, "members", '[');
		vec_each(member, &group->members)
			json_text(json, NULL, member->name);
		json_close(json, ']');
		json_open(json, "metrics", '[');
		vec_each(metric, diagnosis->metrics)
			if (metric->group == group - diagnosis->plan->groups.at)
				json_text(json, NULL, metric->name);
		json_close(json, ']');
		json_open(json, "instances", '[');
		vec_each(instance, &group->instances)
			put_instance(json, group, instance, outcome++);
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_machine(struct json *json, const struct diagnosis *diagnosis)
{
	const struct machine *machine = diagnosis->machine;
	char *tables = vendor_describe_tables(machine);

	json_open(json, "machine", '{');
	json_text(json, "model", machine->model);
	put_cpus(json, "online", &machine->online);
	json_bool(json, "hypervisor", diagnosis->is_virtual);
	json_bool(json, "mediated_pmu", diagnosis->plan->is_mediated);
	json_bool(json, "has_pmu", diagnosis->has_pmu);
	json_bool(json, "libpfm4_knows_cpu", diagnosis->vendor_tables);
	json_text(json, "tables", tables);
	free(tables);
	json_open(json, "core_types", '[');
	for (int i = 0; i < machine->n_types; i++) {
		json_open(json, NULL, '{');
		json_text(json, "pmu", machine->types[i].name);
		json_int_or_null(json, "type", machine->types[i].has_pmu, machine->types[i].pmu_type);
		put_cpus(json, "cpus", &machine->types[i].cpus);
		json_text(json, "cpuid", *machine->types[i].cpuid ? machine->types[i].cpuid : NULL);
		json_int_or_null(json, "counters", diagnosis->capacities[i].open, diagnosis->capacities[i].run);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_texts(json, "other_pmus", &diagnosis->other_pmus);
	json_close(json, '}');
}

static void put_permissions(struct json *json, const struct diagnosis *diagnosis)
{
	const struct policy *policy = &diagnosis->policy;

	json_open(json, "permissions", '{');
	json_bool(json, "own_tasks", diagnosis->may_count_self);
	json_bool(json, "whole_cpus", diagnosis->may_count_cpus);
	json_bool(json, "tracepoints", diagnosis->has_tracepoints);
	json_int_or_null(json, "paranoid", policy->has_paranoid, policy->paranoid);
	json_texts(json, "capabilities", &diagnosis->capabilities);
	json_bool(json, "seccomp", policy->seccomp);
	json_bool(json, "nmi_watchdog", policy->nmi_watchdog);
	json_int_or_null(json, "descriptors", diagnosis->descriptors.rlim_max != RLIM_INFINITY,
	                 (int64_t)diagnosis->descriptors.rlim_max);
	json_int_or_null(json, "perf_mlock_kb", policy->mlock_kb >= 0, policy->mlock_kb);
	json_int_or_null(json, "memlock_kb", diagnosis->locked_bytes.rlim_cur != RLIM_INFINITY,
	                 (int64_t)(diagnosis->locked_bytes.rlim_cur / 1024));
	json_close(json, '}');
}

void explain_json(FILE *out, const struct diagnosis *diagnosis)
{
	struct json json = { .out = out };

	json_open(&json, NULL, '{');
	json_uint(&json, "schema", 1);
	put_groups(&json, diagnosis);
	put_machine(&json, diagnosis);
	put_permissions(&json, diagnosis);
	json_text(&json, "attribution", source_kind_name(diagnosis->source));
	json_text(&json, "attribution_reason", diagnosis->source_why);
	json_int_or_null(&json, "bpf_table_bytes", diagnosis->tables.bytes, (int64_t)diagnosis->tables.bytes);
	json_int_or_null(&json, "bpf_table_limit_bytes", diagnosis->tables.bytes,
	                 (int64_t)diagnosis->tables.most_bytes);
	json_texts(&json, "obstacles", &diagnosis->obstacles);
	json_texts(&json, "notes", &diagnosis->notes);
	json_close(&json, '}');
}
