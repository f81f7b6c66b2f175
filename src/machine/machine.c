#include "machine/machine.h"

#include "base/file.h"
#include "machine/cpuid.h"
#include "machine/pmu.h"
#include "machine/privilege.h"
#include "machine/procfs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

#define CPU_FOLDER "sys/devices/system/cpu"
#define NODE_FOLDER "sys/devices/system/node"
#define CACHE_INDEX_MAX 4

struct candidate {
	struct core_type type;
	long capacity, max_khz;
};

static bool read_cpu_list(const struct machine *machine, const char *name, struct cpuset *cpus)
{
	char list[4096];

	*cpus = (struct cpuset){ 0 };
	return file_read(machine->root, list, sizeof(list), CPU_FOLDER "/%s", name) > 0 && cpuset_parse(cpus, list);
}

/* The number that a file of this CPU starts with, such as the lowest CPU of a list. */
static long first_number(const struct machine *machine, int cpu, const char *file, long otherwise)
{
	char text[32], *end;

	file_read(machine->root, text, sizeof(text), CPU_FOLDER "/cpu%d/%s", cpu, file);

	long number = strtol(text, &end, 10);

	return end == text || number < 0 || number > INT32_MAX ? otherwise : number;
}

/*
 * lxcfs puts a file of its own over the kernel's list, with as many CPUs as a container's quota comes to. Tasks run on
 * the others all the same.
 */
static bool read_online(const struct machine *machine, struct cpuset *online)
{
	cpu_set_t allowed;

	if (!read_cpu_list(machine, "online", online))
		return false;
	if (!machine->online_is_masked)
		return true;
	cpuset_each(cpu, &machine->present)
		if (first_number(machine, cpu, "online", 1))
			cpuset_add(online, cpu);
	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
			if (CPU_ISSET(cpu, &allowed))
				cpuset_add(online, cpu);
	return true;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->capacity != b->capacity)
		return COMPARE(b->capacity, a->capacity);
	if (a->max_khz != b->max_khz)
		return COMPARE(b->max_khz, a->max_khz);
	/* x86 gives its big cores PERF_TYPE_RAW, which is below every number handed out at boot. */
	return COMPARE(a->type.pmu_type, b->type.pmu_type);
}

static bool read_candidate(const struct machine *machine, const char *pmu, struct candidate *candidate)
{
	struct cpuset cpus;

	if (!pmu_read_cpus(machine, pmu, "cpus", &cpus) || !pmu_read_type(machine, pmu, &candidate->type.pmu_type))
		return false;

	int cpu = cpuset_next(&cpus, 0);

	/* Cores that the firmware turned off leave an empty PMU behind; offline ones may yet return to it. */
	if (cpu < 0 && cpuset_count(&machine->present) <= cpuset_count(&machine->online))
		return false;
	candidate->type.name = mem_strdup(pmu);
	candidate->type.has_pmu = true;
	candidate->capacity = first_number(machine, cpu, "cpu_capacity", 0);
	candidate->max_khz = first_number(machine, cpu, "cpufreq/cpuinfo_max_freq", 0);
	return true;
}

static void find_core_types(struct machine *machine)
{
	struct candidate found[TYPES_MAX] = { 0 };
	strings pmus = pmu_names(machine);
	size_t n = 0;

	/* One place stays free, for CPUs that no PMU claims. */
	vec_each(pmu, &pmus)
		n += n < TYPES_MAX - 1 && read_candidate(machine, *pmu, &found[n]);
	strings_free(&pmus);
	qsort(found, n, sizeof(*found), compare_candidates);
	if (n == 0) {
		found[n++].type = (struct core_type){ .name = mem_strdup("cpu"), .pmu_type = PERF_TYPE_RAW };
		found[0].type.has_pmu = pmu_read_type(machine, "cpu", &found[0].type.pmu_type);
	}
	for (size_t i = 0; i < n; i++)
		machine->types[machine->n_types++] = found[i].type;
	machine->has_pmu = machine->types[0].has_pmu;
}

static int find_llc(const struct machine *machine, int cpu)
{
	for (int index = CACHE_INDEX_MAX; index >= 0; index--) {
		char file[64];

		snprintf(file, sizeof(file), "cache/index%d/shared_cpu_list", index);

		long first = first_number(machine, cpu, file, -1);

		if (first >= 0)
			return (int)first;
	}
	return (int)first_number(machine, cpu, "topology/core_siblings_list", cpu);
}

static void place_nodes(struct machine *machine, const struct cpuset *fresh)
{
	strings names = folder_list(machine->root, NODE_FOLDER);

	vec_each(name, &names) {
		struct cpuset cpus = { 0 };
		char list[4096];

		if (strncmp(*name, "node", 4) != 0 ||
		    file_read(machine->root, list, sizeof(list), NODE_FOLDER "/%s/cpulist", *name) < 0 ||
		    !cpuset_parse(&cpus, list))
			continue;
		cpuset_each(cpu, &cpus)
			if (cpuset_has(fresh, cpu))
				machine->cpus[cpu].node = (int32_t)strtol(*name + 4, NULL, 10);
	}
	strings_free(&names);
}

/* A PMU's list holds online CPUs only, so it is read again whenever one is new. -1 where nothing claims the CPU. */
static void claim_cpus(struct machine *machine, const struct cpuset *fresh)
{
	cpuset_each(cpu, fresh)
		machine->cpus[cpu].type = -1;
	for (int type = machine->n_types - 1; type >= 0; type--) {
		struct cpuset cpus;

		if (!pmu_read_cpus(machine, machine->types[type].name, "cpus", &cpus))
			cpus = *fresh;
		cpuset_each(cpu, &cpus)
			if (cpuset_has(fresh, cpu))
				machine->cpus[cpu].type = type;
	}
}

/* Core types are fixed once the machine is open, so a CPU that turns up later with no PMU joins the smallest. */
static int unclaimed_type(struct machine *machine, bool opening)
{
	if (opening && machine->types[machine->n_types - 1].has_pmu)
		machine->types[machine->n_types++] = (struct core_type){ .name = mem_strdup("no_pmu") };
	return machine->n_types - 1;
}

static void place_cpus(struct machine *machine, const struct cpuset *fresh, bool opening)
{
	claim_cpus(machine, fresh);
	cpuset_each(cpu, fresh) {
		struct cpu_place *place = &machine->cpus[cpu];

		place->cpu = cpu;
		if (place->type < 0)
			place->type = unclaimed_type(machine, opening);
		cpuset_add(&machine->types[place->type].cpus, cpu);
		place->core = (int32_t)first_number(machine, cpu, "topology/thread_siblings_list", cpu);
		place->socket = (int32_t)first_number(machine, cpu, "topology/physical_package_id", 0);
		place->llc = find_llc(machine, cpu);
	}
	place_nodes(machine, fresh);
}

static int find_cpu_limit(const struct machine *machine)
{
	struct cpuset possible;
	int limit = 0;

	read_cpu_list(machine, "possible", &possible);
	cpuset_each(cpu, &possible)
		limit = cpu + 1;
	cpuset_each(cpu, &machine->online)
		limit = MAX(limit, cpu + 1);
	return limit;
}

static void find_returned(struct machine *machine, const struct cpuset *online)
{
	uint64_t *before = machine->softirqs;

	machine->returned = (struct cpuset){ 0 };
	machine->softirqs = NULL;
	if (machine->is_ours && cpuset_count(&machine->present) > cpuset_count(online)) {
		machine->softirqs = mem_alloc((size_t)machine->cpu_limit, sizeof(uint64_t));
		procfs_softirqs(machine->softirqs, machine->cpu_limit);
	}
	for (int cpu = 0; before && machine->softirqs && cpu < machine->cpu_limit; cpu++)
		if (!cpuset_has(online, cpu) && !cpuset_has(&machine->online, cpu) &&
		    machine->softirqs[cpu] != before[cpu])
			cpuset_add(&machine->returned, cpu);
	free(before);
}

static void find_isolated(struct machine *machine)
{
	struct cpuset tickless;

	read_cpu_list(machine, "isolated", &machine->isolated);
	if (read_cpu_list(machine, "nohz_full", &tickless))
		cpuset_add_all(&machine->isolated, &tickless);
}

int machine_open(struct machine **opened, const char *root, struct error *error)
{
	*opened = NULL;
	if (strcmp(root, "/") != 0 && privilege_is_borrowed())
		return error_set(error, EINVAL, "--sysroot is refused while grouptop runs with file capabilities");

	int fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error_set(error, EINVAL, "%s: %s", root, strerror(errno));

	struct machine *machine = mem_alloc(1, sizeof(*machine));
	struct utsname system;
	struct statfs list;

	machine->root = fd;
	machine->is_ours = strcmp(root, "/") == 0;
	machine->host = mem_strdup(uname(&system) ? "" : system.nodename);
	read_cpu_list(machine, "present", &machine->present);
	find_isolated(machine);
	machine->online_is_masked =
		machine->is_ours && statfs("/" CPU_FOLDER "/online", &list) == 0 && list.f_type != SYSFS_MAGIC;
	if (!read_online(machine, &machine->online)) {
		machine_close(machine);
		return error_set(error, ENOENT,
		                 "cannot read the list of CPUs, %s%s" CPU_FOLDER "/online: is sysfs there?", root,
		                 root[strlen(root) - 1] == '/' ? "" : "/");
	}
	machine->cpu_limit = find_cpu_limit(machine);
	machine->cpus = mem_alloc((size_t)machine->cpu_limit, sizeof(*machine->cpus));
	find_core_types(machine);
	place_cpus(machine, &machine->online, true);
	cpuid_identify(machine);
	find_returned(machine, &machine->online);
	*opened = machine;
	return 0;
}

int machine_use_tables(struct machine *machine, const char *folder, struct error *error)
{
	if (folder && !catalogs_are_in(folder))
		return error_set(error, EINVAL,
		                 "--tables: there is no x86/mapfile.csv or arm64/mapfile.csv in %.400s\n"
		                 "  Give Linux's tools/perf/pmu-events/arch, or " CATALOG_REMEDY ".",
		                 folder);
	machine->catalogs = mem_alloc(1, sizeof(*machine->catalogs));
	machine->catalogs->folder = mem_strdup(folder);
	return 0;
}

static const struct catalog_of_cpu *find_tables(const struct machine *machine, int type)
{
	char *cpuid = cpuid_in_full(machine, type);
	const struct catalog_of_cpu *cpu = catalogs_for_cpu(machine->catalogs, cpuid, machine->types[type].uarch);

	free(cpuid);
	return cpu;
}

const struct catalog *machine_metric_catalog(const struct machine *machine, int type)
{
	return machine->catalogs ? find_tables(machine, type)->catalog : NULL;
}

const struct catalog *machine_catalog(const struct machine *machine, int type)
{
	const struct catalog *catalog = machine_metric_catalog(machine, type);

	return catalog && catalog->folder ? catalog : NULL;
}

char *machine_why_no_catalog(const struct machine *machine)
{
	for (int type = 0; type < machine->n_types; type++)
		if (machine_catalog(machine, type))
			return NULL;
	if (!machine->catalogs || !catalogs_folder(machine->catalogs))
		return mem_strdup("the vendors' events and metrics need Linux's tables: " CATALOG_REMEDY);

	const char *catch_all = find_tables(machine, 0)->catch_all, *uarch = machine->types[0].uarch;
	char *why = mem_printf("the tables in %.300s have nothing for this CPU (%s)", machine->catalogs->folder,
	                       machine->types[0].cpuid);

	if (catch_all && *uarch)
		mem_append(&why, ", which is a %s: their catch-all row for its family is for %.40s", uarch, catch_all);
	else if (catch_all)
		mem_append(&why, " but a catch-all row: if %.40s is right for it, add a row to mapfile.csv", catch_all);
	mem_append(&why, "; grouptop-get-tables may find newer ones");
	return why;
}

void machine_advise_tables(const struct machine *machine, struct error *error)
{
	char *why = machine_why_no_catalog(machine);

	if (machine->catalogs)
		vec_each(fault, &machine->catalogs->faults)
			error_set(error, 0, "%s\n  %s", error->text, fault->text);
	if (why)
		error_set(error, 0, "%s\n  %c%s.", error->text, toupper((unsigned char)*why), why + 1);
	free(why);
}

bool machine_refresh(struct machine *machine)
{
	struct cpuset listed, online = { 0 }, fresh = { 0 };

	if (!read_online(machine, &listed))
		return false;
	cpuset_each(cpu, &listed) {
		if (cpu >= machine->cpu_limit)
			break;
		cpuset_add(&online, cpu);
		if (!cpuset_has(&machine->types[machine->cpus[cpu].type].cpus, cpu))
			cpuset_add(&fresh, cpu);
	}
	find_returned(machine, &online);
	if (memcmp(&online, &machine->online, sizeof(online)) == 0)
		return cpuset_count(&machine->returned);
	machine->online = online;
	place_cpus(machine, &fresh, false);
	return true;
}

int machine_find_type(const struct machine *machine, const char *name)
{
	for (int type = 0; type < machine->n_types; type++)
		if (strcasecmp(machine->types[type].name, name) == 0)
			return type;
	return TYPE_ALL;
}

void machine_close(struct machine *machine)
{
	if (!machine)
		return;
	for (int type = 0; type < machine->n_types; type++)
		free(machine->types[type].name);
	if (machine->catalogs)
		catalogs_free(machine->catalogs);
	free(machine->catalogs);
	file_close(&machine->root);
	free(machine->vendor);
	free(machine->model);
	free(machine->host);
	free(machine->cpus);
	free(machine->softirqs);
	free(machine);
}
