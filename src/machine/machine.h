/* The CPUs, their topology and their core types, as sysfs describes them. */
#pragma once

#include "base/cpuset.h"
#include "base/error.h"
#include "catalog/catalog.h"

#define TYPES_MAX 8
#define TYPE_ALL (-1) /* in place of a core type: all of them together, or none in particular */

/* core and llc are the lowest CPU that shares them, so they are unique across sockets. */
struct cpu_place {
	int32_t cpu, type, core, llc, node, socket;
};

struct core_type {
	char *name;         /* its core PMU; "cpu" where there is none */
	uint32_t pmu_type;  /* for perf_event_attr.type */
	bool has_pmu;       /* false for the CPUs that no core PMU claims */
	struct cpuset cpus; /* all that were ever seen online */
	char cpuid[32];     /* as perf writes it: "AuthenticAMD-25-11", or Arm's MIDR; or empty */
	const char *uarch;  /* "zen4", for those in cpuid.c; or empty */
	int slots;          /* top-down slots a cycle; 0: unknown */
};

struct machine {
	int root;     /* folder that holds sys/ and proc/ */
	bool is_ours; /* that is "/" */
	bool has_pmu; /* sysfs lists a core PMU */
	char *vendor; /* "intel", "amd", "arm", or "" */
	char *model, *host;
	int stepping;              /* of an x86 */
	struct catalogs *catalogs; /* NULL: the vendors' tables are not to be read */
	int n_types;               /* at least 1; the biggest cores come first */
	struct core_type types[TYPES_MAX];
	int cpu_limit;          /* above every possible CPU */
	struct cpu_place *cpus; /* by CPU number; valid for those ever seen online */
	struct cpuset online, present;
	struct cpuset isolated; /* by isolcpus or nohz_full: they are to be left in peace */
	struct cpuset returned; /* offline at the last two looks, and online at some time between them */
	uint64_t *softirqs;     /* by CPU, while any is offline */
	bool online_is_masked;  /* the file that lists them is not the kernel's */
};

/* root is "/", or a tree laid out like it. */
int machine_open(struct machine **opened, const char *root, struct error *error);
/* From now on names may come from the vendors' tables: those in this folder, or with NULL in the usual ones. */
int machine_use_tables(struct machine *machine, const char *folder, struct error *error);
/* A core type's tables, which this reads if they have not been; or NULL. */
const struct catalog *machine_catalog(const struct machine *machine, int type);
/* The same, but a CPU with no tables gets the metrics that every CPU has. NULL only if none are to be read. */
const struct catalog *machine_metric_catalog(const struct machine *machine, int type);
/* Why there are no tables for this CPU, with the remedy, to be freed; NULL if there are. */
char *machine_why_no_catalog(const struct machine *machine);
/* For a name that is unknown: adds a line on tables that are missing or damaged, if they are. */
void machine_advise_tables(const struct machine *machine, struct error *error);
/* Reads the online list again, and places CPUs that are new. True if the list changed, or any CPU `returned`. */
bool machine_refresh(struct machine *machine);
/* The core type with this PMU name, or TYPE_ALL. */
int machine_find_type(const struct machine *machine, const char *name);
void machine_close(struct machine *machine);
