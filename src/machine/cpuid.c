#include "machine/cpuid.h"

#include "base/file.h"
#include "machine/pmu.h"

#include <fnmatch.h>
#include <stdio.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#define MODELS_MAX 8
#define TSC_LEAF 0x15

/*
 * The cores whose events differ from their neighbours' in a way that sysfs does not show. The models are those of
 * Linux's intel-family.h and cpu/amd.c. The first row that fits wins.
 */
static const struct uarch {
	const char *name;
	int slots;
	const char *pmu, *vendor_family;
	const char *models[MODELS_MAX]; /* in hexadecimal, with wildcards */
} uarchs[] = {
	{ "sandybridge", 4, "cpu", "GenuineIntel-6", { "2A", "2D" } },
	{ "ivybridge", 4, "cpu", "GenuineIntel-6", { "3A", "3E" } },
	{ "haswell", 4, "cpu", "GenuineIntel-6", { "3C", "3F", "45", "46" } },
	{ "broadwell", 4, "cpu", "GenuineIntel-6", { "3D", "47", "4F", "56" } },
	{ "skylake", 4, "cpu", "GenuineIntel-6", { "4E", "55", "5E", "8E", "9E", "A5", "A6" } },
	{ "goldmont", 3, "cpu", "GenuineIntel-6", { "5C", "5F", "7A" } },
	{ "tremont", 4, "cpu", "GenuineIntel-6", { "86", "96", "9C" } },
	{ "gracemont", 5, "cpu", "GenuineIntel-6", { "BE" } },
	{ "gracemont", 5, "cpu_atom", "GenuineIntel-6", { "97", "9A", "B7", "BA", "BF" } },
	{ "crestmont", 6, "cpu", "GenuineIntel-6", { "AF", "B6" } },
	{ "crestmont", 6, "cpu_atom", "GenuineIntel-6", { "AA", "AC", "B5" } },
	{ "crestmont", 6, "cpu_lowpower", "GenuineIntel-6", { "C5" } },
	{ "skymont", 8, "cpu_atom", "GenuineIntel-6", { "BD", "C5", "C6" } },
	{ "zen1", 0, "cpu", "AuthenticAMD-23", { "?", "[125]?" } },
	{ "zen1", 0, "cpu", "HygonGenuine-24", { "*" } },
	{ "zen2", 0, "cpu", "AuthenticAMD-23", { "*" } },
	{ "zen3", 0, "cpu", "AuthenticAMD-25", { "?", "[2-5]?" } },
	{ "zen4", 6, "cpu", "AuthenticAMD-25", { "*" } },
	{ "zen5", 8, "cpu", "AuthenticAMD-26", { "?", "[12467]?", "D[0-7]" } },
	{ "zen6", 8, "cpu", "AuthenticAMD-26", { "[589ACE]?", "D[89A-F]" } },
};

static char *cpuinfo_value(const char *cpuinfo, const char *key)
{
	const char *line = strstr(cpuinfo, key), *colon = line ? strchr(line, ':') : NULL;

	if (!colon)
		return NULL;
	colon += 1 + strspn(colon + 1, " ");
	return mem_strndup(colon, strcspn(colon, "\n"));
}

static const struct uarch *find_uarch(const struct core_type *type)
{
	const char *dash = strrchr(type->cpuid, '-');

	for (const struct uarch *uarch = uarchs; dash && uarch < uarchs + ARRAY_SIZE(uarchs); uarch++) {
		if (strcmp(uarch->pmu, type->name) != 0 ||
		    strncmp(uarch->vendor_family, type->cpuid, (size_t)(dash - type->cpuid)) != 0)
			continue;
		for (const char *const *model = uarch->models; *model; model++)
			if (fnmatch(*model, dash + 1, 0) == 0)
				return uarch;
	}
	return NULL;
}

/* x86 has one id for all its cores. Each Arm cluster has its own. */
static void identify_type(const struct machine *machine, struct core_type *type, const char *cpuinfo)
{
	char *vendor = cpuinfo_value(cpuinfo, "\nvendor_id"), *family = cpuinfo_value(cpuinfo, "\ncpu family");
	char *model = cpuinfo_value(cpuinfo, "\nmodel\t");

	if (vendor && family && model)
		snprintf(type->cpuid, sizeof(type->cpuid), "%s-%s-%lX", vendor, family, strtoul(model, NULL, 10));
	else
		file_read(machine->root, type->cpuid, sizeof(type->cpuid),
		          "sys/devices/system/cpu/cpu%d/regs/identification/midr_el1", cpuset_next(&type->cpus, 0));
	free(vendor);
	free(family);
	free(model);

	const struct uarch *uarch = find_uarch(type);

	type->uarch = uarch ? uarch->name : "";
	type->slots = uarch ? uarch->slots : (int)pmu_read_cap(machine, type->name, "slots");
}

void cpuid_identify(struct machine *machine)
{
	char cpuinfo[1024];
	const char *vendor = "";

	/* Only the first CPU's record is read: the kernel is slow to write the whole file. */
	file_read(machine->root, cpuinfo, sizeof(cpuinfo), "proc/cpuinfo");
	if (strstr(cpuinfo, "GenuineIntel"))
		vendor = "intel";
	else if (strstr(cpuinfo, "AuthenticAMD") || strstr(cpuinfo, "HygonGenuine"))
		vendor = "amd";
	else if (strstr(cpuinfo, "CPU implementer"))
		vendor = "arm";
	machine->vendor = mem_strdup(vendor);
	machine->model = cpuinfo_value(cpuinfo, "\nmodel name");
	if (!machine->model)
		machine->model = mem_strdup(strcmp(vendor, "arm") == 0 ? "Arm CPU" : "unknown CPU");
	for (int type = 0; type < machine->n_types; type++)
		identify_type(machine, &machine->types[type], cpuinfo);

	char *stepping = cpuinfo_value(cpuinfo, "\nstepping");

	machine->stepping = stepping ? (int)strtol(stepping, NULL, 10) : 0;
	free(stepping);
}

char *cpuid_in_full(const struct machine *machine, int type)
{
	const char *cpuid = machine->types[type].cpuid;

	return strchr(cpuid, '-') ? mem_printf("%s-%X", cpuid, (unsigned)machine->stepping) : mem_strdup(cpuid);
}

double cpuid_tsc_hz(const struct machine *machine)
{
	const char *nominal = strstr(machine->model, "@ ");

#if defined(__x86_64__) || defined(__i386__)
	unsigned below, above, crystal_hz, unused;

	if (machine->is_ours && __get_cpuid(TSC_LEAF, &below, &above, &crystal_hz, &unused) && below && above &&
	    crystal_hz)
		return (double)crystal_hz * above / below;
#endif
	return nominal ? strtod(nominal + 2, NULL) * 1e9 : 0;
}

bool cpuid_is_pattern(const char *pattern)
{
	for (size_t i = 0; i < ARRAY_SIZE(uarchs); i++)
		if (strcasecmp(pattern, uarchs[i].name) == 0)
			return true;
	return strpbrk(pattern, "*?-") || strncasecmp(pattern, "0x", 2) == 0;
}

bool cpuid_matches(const struct core_type *type, const char *pattern)
{
	return fnmatch(pattern, type->uarch, FNM_CASEFOLD) == 0 || fnmatch(pattern, type->cpuid, FNM_CASEFOLD) == 0;
}
