#include "metric/constants.h"

#include "base/file.h"
#include "base/index.h"
#include "event/plan.h"
#include "machine/cpuid.h"

#include <math.h>
#include <strings.h>
#include <unistd.h>

enum constant {
	SMT_ON,
	CORE_WIDE,
	SLOTS,
	HAS_PMEM,
	TSC_FREQ,
	TARGET_CPU,
	/* These count over the whole machine. */
	PACKAGES,
	DIES,
	CORES,
	CPUS_ONLINE,
	CPUS,
	CONSTANTS,
};

static const char *const names[CONSTANTS] = {
	"#smt_on",       "#core_wide", "#slots",     "#has_pmem",        "#system_tsc_freq", "#target_cpu",
	"#num_packages", "#num_dies",  "#num_cores", "#num_cpus_online", "#num_cpus",
};

static enum constant find_constant(const char *name)
{
	enum constant constant = 0;

	while (constant < CONSTANTS && strcasecmp(names[constant], name) != 0)
		constant++;
	return constant;
}

/* PACKAGES, DIES or CORES. */
static double count_online(const struct machine *machine, enum constant what)
{
	struct index seen = { 0 };

	cpuset_each(cpu, &machine->online) {
		long key[2] = { machine->cpus[cpu].socket, what == CORES ? machine->cpus[cpu].core : 0 };

		if (what == DIES)
			file_read_long(machine->root, &key[1], "sys/devices/system/cpu/cpu%d/topology/die_id", cpu);
		index_add(&seen, key, sizeof(key), 0);
	}

	double n = (double)seen.n;

	index_free(&seen);
	return n;
}

static double known_or_not(double value)
{
	return value > 0 ? value : NAN;
}

static double value_of(const struct machine *machine, int type, enum constant constant)
{
	switch (constant) {
	case SMT_ON:
		return count_online(machine, CORES) < cpuset_count(&machine->online);
	case CORE_WIDE:
		/* A row may be one task or one CPU, whatever the scope, so it has a core to itself only without SMT. */
		return !value_of(machine, type, SMT_ON);
	case SLOTS:
		return known_or_not(machine->types[type].slots);
	case HAS_PMEM:
		return faccessat(machine->root, "sys/firmware/acpi/tables/NFIT", F_OK, 0) == 0;
	case TSC_FREQ:
		return known_or_not(cpuid_tsc_hz(machine));
	case TARGET_CPU:
		/* It chooses cpu-clock over task-clock. One formula serves all views, and task-clock fits them all. */
		return 0;
	case CPUS_ONLINE:
		return cpuset_count(&machine->online);
	case CPUS:
		return MAX(cpuset_count(&machine->present), cpuset_count(&machine->online));
	case CONSTANTS:
		return NAN;
	default:
		return count_online(machine, constant);
	}
}

/* The PMUs that have an event; with `by_cpu`, each as often as there are CPUs to read it on. */
static double count_sources(const struct machine *machine, int type, const char *event, bool by_cpu)
{
	struct plan plan = { 0 };
	struct error ignored;
	double n = 0;

	plan_add(&plan, machine, &(struct plan_request){ .events = event, .lenient = true }, &ignored);
	vec_each(group, &plan.groups)
		vec_each(instance, &group->instances)
			if (instance->asked.n && (instance->type == type || instance->type == TYPE_ALL))
				n += by_cpu ? cpuset_count(&instance->cpus) : 1;
	plan_free(&plan);
	return n;
}

static bool calls(const char *name, const char *function)
{
	return strncmp(name, function, strlen(function)) == 0 && name[strlen(function)] == '(';
}

double constant_value(const struct machine *machine, int type, const char *name)
{
	const char *opening = strchr(name, '(');

	if (!opening)
		return value_of(machine, type, find_constant(name));

	char *argument = mem_strndup(opening + 1, strcspn(opening + 1, ")")), *cpuid = cpuid_in_full(machine, type);
	double value = calls(name, "has_event")          ? count_sources(machine, type, argument, false) > 0
	               : calls(name, "source_count")     ? count_sources(machine, type, argument, false)
	               : calls(name, "aggr_nr")          ? known_or_not(count_sources(machine, type, argument, true))
	               : calls(name, "strcmp_cpuid_str") ? catalog_cpuid_matches(argument, cpuid)
	                                                 : NAN;

	free(argument);
	free(cpuid);
	return value;
}

bool constant_exists(const char *name)
{
	return find_constant(name) != CONSTANTS || strchr(name, '(');
}

bool constant_is_of_all_sockets(const struct machine *machine, const char *name)
{
	enum constant constant = find_constant(name);

	return ((constant >= PACKAGES && constant < CONSTANTS) || calls(name, "aggr_nr")) &&
	       count_online(machine, PACKAGES) > 1;
}

void constants_offer(struct suggestion *suggestion)
{
	for (enum constant constant = 0; constant < CONSTANTS; constant++)
		suggestion_offer(suggestion, names[constant]);
}
