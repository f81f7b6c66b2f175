/* What sysfs says about each PMU: its type, its CPUs, its fields and its named events. Each call reads afresh. */
#pragma once

#include "machine/machine.h"

/* Where a term's value goes: into the set bits of config, config1 or config2, from the lowest up. */
struct pmu_format {
	int word;
	uint64_t bits;
};

struct pmu_alias {
	char name[256]; /* as sysfs spells it */
	char terms[512];
	char unit[32];
	double scale;
	bool snapshot; /* a reading, such as a temperature, and not a count */
};

strings pmu_names(const struct machine *machine);
bool pmu_read_type(const struct machine *machine, const char *pmu, uint32_t *type);
/* `file` is "cpus", which core PMUs have, or "cpumask", which those have that cannot follow a task. */
bool pmu_read_cpus(const struct machine *machine, const char *pmu, const char *file, struct cpuset *cpus);
/* How often the kernel rotates its groups. */
uint64_t pmu_read_mux_interval(const struct machine *machine, const char *pmu);
/* A number under caps/, or 0. */
long pmu_read_cap(const struct machine *machine, const char *pmu, const char *cap);

strings pmu_format_names(const struct machine *machine, const char *pmu);
bool pmu_read_format(const struct machine *machine, const char *pmu, const char *term, struct pmu_format *format);

strings pmu_alias_names(const struct machine *machine, const char *pmu);
/* Case is ignored. The terms are not checked. */
bool pmu_read_alias(const struct machine *machine, const char *pmu, const char *name, struct pmu_alias *alias);

/* As in perf, "imc" stands for uncore_imc_0, uncore_imc_1 and so on, and "arm_dmc620" for arm_dmc620_10008c000. */
bool pmu_matches(const struct machine *machine, const char *pmu, const char *typed);
/* Whether an entry of the vendors' tables, with this for its `pmu`, is for that PMU. */
bool pmu_has_entry(const struct machine *machine, const char *pmu, const char *of_entry);
/* The event of the vendors' tables, whichever PMU it is for; or NULL. Case is ignored. */
const struct catalog_event *pmu_find_vendor_event(const struct machine *machine, const char *name);
/* The same for one PMU, or with `pmu` NULL for any. */
const struct catalog_event *pmu_find_vendor_event_on(const struct machine *machine, const char *pmu, const char *name);
/* One PMU's event of that name, as if sysfs had it. */
bool pmu_read_vendor_alias(const struct machine *machine, const char *pmu, const char *name, struct pmu_alias *alias);
