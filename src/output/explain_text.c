#include "base/text.h"
#include "metric/vendor.h"
#include "output/explain.h"

#include <inttypes.h>
#include <stdarg.h>

#define LABEL_WIDTH 21

/* Names come from the user and from sysfs, so every line is made printable. */
static PRINTF(2) void put_line(FILE *out, const char *format, ...)
{
	char line[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);

	char *printable = text_printable(line, sizeof(line));

	fprintf(out, "%s\n", printable);
	free(printable);
}

/* Takes over the value. */
static void put_fact(FILE *out, const char *label, char *value)
{
	put_line(out, "  %-*s %s", LABEL_WIDTH, label, value);
	free(value);
}

static char *join(const strings *list)
{
	char *text = NULL;

	vec_each(item, list)
		mem_append(&text, "%s%s", text ? " " : "", *item);
	return text ? text : mem_strdup("none");
}

static char *describe_type(const struct diagnosis *diagnosis, int i)
{
	const struct core_type *type = &diagnosis->machine->types[i];
	char *cpus = cpuset_format(&type->cpus), *text = mem_printf("CPUs %s", *cpus ? cpus : "all offline");

	free(cpus);
	if (*type->cpuid)
		mem_append(&text, ", %s%s%s", type->uarch, *type->uarch ? " " : "", type->cpuid);
	if (!type->has_pmu || !diagnosis->has_pmu)
		mem_append(&text, ", no hardware PMU");
	else if (diagnosis->capacities[i].open)
		mem_append(&text, ", type %u, %d counters run together", type->pmu_type, diagnosis->capacities[i].run);
	else
		mem_append(&text, ", type %u, its counters could not be tried", type->pmu_type);
	return text;
}

static void put_machine(FILE *out, const struct diagnosis *diagnosis)
{
	const struct machine *machine = diagnosis->machine;

	fputs("Machine\n", out);
	put_fact(out, "model", mem_strdup(machine->model));
	put_fact(out, "hypervisor", mem_strdup(diagnosis->is_virtual ? "yes, this is a virtual machine" : "none seen"));
	put_fact(out, "KVM guests",
	         mem_strdup(diagnosis->plan->is_mediated
	                            ? "get the PMU to themselves, so hardware events leave them out"
	                            : "are counted with the host, unless an event says :H"));
	for (int i = 0; i < machine->n_types; i++)
		put_fact(out, machine->types[i].name, describe_type(diagnosis, i));
	put_fact(out, "other PMUs", join(&diagnosis->other_pmus));
	put_fact(out, "tables", vendor_describe_tables(machine));
	put_fact(out, "libpfm4", mem_strdup(diagnosis->vendor_tables ? "knows this CPU" : "does not know this CPU"));
	put_fact(out, "NMI watchdog", mem_strdup(diagnosis->policy.nmi_watchdog ? "on, and holds a counter" : "off"));
}

static char *describe_limit(rlim_t limit, unsigned divisor, const char *unit)
{
	return limit == RLIM_INFINITY ? mem_strdup("no limit")
	                              : mem_printf("up to %llu%s", (unsigned long long)(limit / divisor), unit);
}

static void put_permissions(FILE *out, const struct diagnosis *diagnosis)
{
	const struct policy *policy = &diagnosis->policy;
	char *locked = describe_limit(diagnosis->locked_bytes.rlim_cur, 1024, " KiB");

	if (policy->mlock_kb >= 0)
		mem_append(&locked, ", beyond perf_event_mlock_kb of %ld KiB a CPU", policy->mlock_kb);
	fputs("\nPermissions\n", out);
	put_fact(out, "may count",
	         mem_strdup(diagnosis->may_count_cpus   ? "the whole machine"
	                    : diagnosis->may_count_self ? "this user's processes"
	                                                : "nothing"));
	put_fact(out, "perf_event_paranoid",
	         policy->has_paranoid ? mem_printf("%ld", policy->paranoid) : mem_strdup("no such setting"));
	put_fact(out, "capabilities", join(&diagnosis->capabilities));
	put_fact(out, "seccomp", mem_strdup(policy->seccomp ? "a filter is in force" : "off"));
	put_fact(out, "tracepoints", mem_strdup(diagnosis->has_tracepoints ? "readable" : "tracefs cannot be read"));
	put_fact(out, "descriptors", describe_limit(diagnosis->descriptors.rlim_max, 1, ""));
	put_fact(out, "locked memory", locked);
	put_fact(out, "source",
	         mem_printf("%s%s%s", source_kind_name(diagnosis->source), diagnosis->source_why ? ": " : "",
	                    diagnosis->source_why ? diagnosis->source_why : ""));
	if (diagnosis->tables.bytes)
		put_fact(out, "BPF tables",
		         mem_printf("%.1f MB on the screen with %zu threads; %.1f MB if all fill",
		                    (double)diagnosis->tables.bytes / 1e6, diagnosis->tables.threads,
		                    (double)diagnosis->tables.most_bytes / 1e6));
}

static void put_slot(FILE *out, const struct plan_group *group, const struct plan_instance *instance,
                     const struct plan_slot *slot)
{
	struct attr_field fields[ATTR_FIELDS_MAX];
	size_t n = explain_fields(&slot->attr, fields);
	const char *modes = explain_modes(group, instance, slot);
	char *text = NULL;

	for (size_t i = 0; i < n; i++)
		mem_append(&text, fields[i].hex ? " %s=0x%" PRIx64 : " %s=%" PRIu64, fields[i].name, fields[i].value);
	if (slot->member < 0)
		mem_append(&text, "  (added to lead)");
	if (!modes)
		mem_append(&text, "  (not counted)");
	else if (strcmp(modes, "u") == 0)
		mem_append(&text, "  (user mode only)");
	put_line(out, "    %-*s%s", LABEL_WIDTH - 2, slot->event, text);
	if (slot->member >= 0 && group->members.at[slot->member].meaning)
		put_line(out, "    %-*s %s", LABEL_WIDTH - 2, "", group->members.at[slot->member].meaning);
	free(text);
}

static void put_instance(FILE *out, const struct plan_group *group, const struct plan_instance *instance,
                         const struct run_result *outcome)
{
	static const char *const results[] = { "runs", "does not run", "not tried" }; /* enum run_outcome */
	char *cpus = cpuset_format(&instance->cpus);

	put_line(out, "  on %s%s%s: %s%s", instance->pmu, *cpus ? ", CPUs " : "", cpus, results[outcome->result],
	         outcome->result == RUN_COUNTED && outcome->reason ? " in part" : "");
	free(cpus);
	vec_each(slot, &instance->asked)
		put_slot(out, group, instance, slot);
	if (outcome->reason)
		put_line(out, "    ! %s", outcome->reason);
}

static void put_groups(FILE *out, const struct diagnosis *diagnosis)
{
	const struct run_result *outcome = diagnosis->outcomes.at;

	for (size_t i = 0; i < diagnosis->plan->groups.n; i++) {
		const struct plan_group *group = &diagnosis->plan->groups.at[i];

		putc('\n', out);
		put_line(out, "Group %zu: %s", i + 1, group->name);
		vec_each(instance, &group->instances)
			put_instance(out, group, instance, outcome++);
		vec_each(member, &group->members)
			if (member->kind != MEMBER_COUNTER)
				put_line(out, "  measured by grouptop: %s", member->name);
		vec_each(metric, diagnosis->metrics)
			if (metric->group == (int)i)
				put_line(out, "  metric: %s%s", metric->name,
				         metric->crosses_groups ? " (crosses groups)" : "");
	}
}

static void put_list(FILE *out, const char *heading, const strings *lines)
{
	if (lines->n)
		fprintf(out, "\n%s\n", heading);
	vec_each(line, lines)
		put_line(out, "  - %s", *line);
}

void explain_text(FILE *out, const struct diagnosis *diagnosis)
{
	put_machine(out, diagnosis);
	put_permissions(out, diagnosis);
	put_groups(out, diagnosis);
	put_list(out, "Notes", &diagnosis->notes);
	put_list(out, "Obstacles", &diagnosis->obstacles);
	if (!diagnosis->obstacles.n)
		fputs("\nNothing stands in the way of these groups.\n", out);
}
