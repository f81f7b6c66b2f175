#include "base/text.h"
#include "output/explain.h"

#include <inttypes.h>

static const char *boolean(bool value)
{
	return value ? "true" : "false";
}

/* `before` is the JSON up to the value. */
static void put_text(FILE *out, const char *before, const char *text)
{
	fputs(before, out);
	text_put_json(out, text);
}

static void put_strings(FILE *out, const char *key, const strings *list)
{
	fprintf(out, ",\"%s\":[", key);
	vec_each(item, list)
		put_text(out, item == list->at ? "" : ",", *item);
	putc(']', out);
}

static void put_number_or_null(FILE *out, const char *key, bool known, long long value)
{
	fprintf(out, ",\"%s\":", key);
	if (known)
		fprintf(out, "%lld", value);
	else
		fputs("null", out);
}

static void put_cpus(FILE *out, const char *before, const struct cpuset *cpus)
{
	char *list = cpuset_format(cpus);

	put_text(out, before, list);
	free(list);
}

static void put_slot(FILE *out, const struct plan_group *group, const struct plan_instance *instance,
                     const struct plan_slot *slot)
{
	struct attr_field fields[ATTR_FIELDS_MAX];
	size_t n = explain_fields(&slot->attr, fields);

	put_text(out, "{\"event\":", slot->event);
	fputs(",\"attr\":{", out);
	for (size_t i = 0; i < n; i++)
		fprintf(out, fields[i].hex ? "%s\"%s\":\"0x%" PRIx64 "\"" : "%s\"%s\":%" PRIu64, i ? "," : "",
		        fields[i].name, fields[i].value);
	put_text(out, "},\"modes\":", explain_modes(group, instance, slot));
	put_number_or_null(out, "member", slot->member >= 0, slot->member);
	if (slot->member >= 0) {
		put_text(out, ",\"unit\":", group->members.at[slot->member].unit);
		put_text(out, ",\"meaning\":", group->members.at[slot->member].meaning);
		fprintf(out, ",\"scale\":%.17g", group->members.at[slot->member].scale);
	}
	putc('}', out);
}

static void put_instance(FILE *out, const struct plan_group *group, const struct plan_instance *instance,
                         const struct rehearsal *outcome)
{
	put_text(out, "{\"pmu\":", instance->pmu);
	if (group->kind == GROUP_UNCORE)
		put_cpus(out, ",\"cpus\":", &instance->cpus);
	fprintf(out, ",\"runs\":%s",
	        outcome->result == REHEARSAL_NOT_TRIED ? "null" : boolean(outcome->result == REHEARSAL_RAN));
	put_text(out, ",\"reason\":", outcome->reason);
	fputs(",\"members\":[", out);
	vec_each(slot, &instance->asked) {
		fputs(slot == instance->asked.at ? "" : ",", out);
		put_slot(out, group, instance, slot);
	}
	fputs("]}", out);
}

static void put_groups(FILE *out, const struct diagnosis *diagnosis)
{
	const struct rehearsal *outcome = diagnosis->outcomes.at;

	fputs(",\"groups\":[", out);
	for (size_t i = 0; i < diagnosis->plan->groups.n; i++) {
		const struct plan_group *group = &diagnosis->plan->groups.at[i];
		strings members = { 0 }, names = { 0 };

		vec_each(member, &group->members)
			strings_add(&members, member->name);
		vec_each(metric, diagnosis->metrics)
			if (metric->group == (int)i)
				strings_add(&names, metric->name);
		put_text(out, i ? ",{\"name\":" : "{\"name\":", group->name);
		put_strings(out, "members", &members);
		put_strings(out, "metrics", &names);
		fputs(",\"instances\":[", out);
		vec_each(instance, &group->instances) {
			fputs(instance == group->instances.at ? "" : ",", out);
			put_instance(out, group, instance, outcome++);
		}
		fputs("]}", out);
		strings_free(&members);
		strings_free(&names);
	}
	putc(']', out);
}

static void put_machine(FILE *out, const struct diagnosis *diagnosis)
{
	const struct machine *machine = diagnosis->machine;

	put_text(out, ",\"machine\":{\"model\":", machine->model);
	put_cpus(out, ",\"online\":", &machine->online);
	fprintf(out, ",\"hypervisor\":%s,\"has_pmu\":%s,\"libpfm4_knows_cpu\":%s,\"core_types\":[",
	        boolean(diagnosis->is_virtual), boolean(diagnosis->has_pmu), boolean(diagnosis->vendor_tables));
	for (int i = 0; i < machine->n_types; i++) {
		put_text(out, i ? ",{\"pmu\":" : "{\"pmu\":", machine->types[i].name);
		put_number_or_null(out, "type", machine->types[i].has_pmu, machine->types[i].pmu_type);
		put_cpus(out, ",\"cpus\":", &machine->types[i].cpus);
		put_text(out, ",\"cpuid\":", *machine->types[i].cpuid ? machine->types[i].cpuid : NULL);
		put_number_or_null(out, "counters", diagnosis->capacities[i].open, diagnosis->capacities[i].run);
		putc('}', out);
	}
	putc(']', out);
	put_strings(out, "other_pmus", &diagnosis->other_pmus);
	putc('}', out);
}

static void put_permissions(FILE *out, const struct diagnosis *diagnosis)
{
	const struct policy *policy = &diagnosis->policy;

	fprintf(out, ",\"permissions\":{\"own_tasks\":%s,\"whole_cpus\":%s,\"tracepoints\":%s",
	        boolean(diagnosis->may_count_self), boolean(diagnosis->may_count_cpus),
	        boolean(diagnosis->has_tracepoints));
	put_number_or_null(out, "paranoid", policy->has_paranoid, policy->paranoid);
	put_strings(out, "capabilities", &diagnosis->capabilities);
	fprintf(out, ",\"seccomp\":%s,\"nmi_watchdog\":%s", boolean(policy->seccomp), boolean(policy->nmi_watchdog));
	put_number_or_null(out, "descriptors", diagnosis->descriptors.rlim_max != RLIM_INFINITY,
	                   (long long)diagnosis->descriptors.rlim_max);
	put_number_or_null(out, "perf_mlock_kb", policy->mlock_kb >= 0, policy->mlock_kb);
	put_number_or_null(out, "memlock_kb", diagnosis->locked_bytes.rlim_cur != RLIM_INFINITY,
	                   (long long)(diagnosis->locked_bytes.rlim_cur / 1024));
	putc('}', out);
}

void explain_json(FILE *out, const struct diagnosis *diagnosis)
{
	fputs("{\"schema\":1", out);
	put_groups(out, diagnosis);
	put_machine(out, diagnosis);
	put_permissions(out, diagnosis);
	put_text(out, ",\"attribution\":", source_kind_name(diagnosis->source));
	put_text(out, ",\"attribution_reason\":", diagnosis->source_why);
	put_strings(out, "obstacles", &diagnosis->obstacles);
	put_strings(out, "notes", &diagnosis->notes);
	fputs("}\n", out);
}
