#include "faketree.h"

#include <err.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

int faketree_setup(void **state)
{
	struct faketree *tree = mem_alloc(1, sizeof(*tree));

	tree->root = mem_strdup(P_tmpdir "/grouptop-tree-XXXXXX");
	*state = tree;
	if (!mkdtemp(tree->root))
		return -1;
	/* The tree is the configuration folder too, so that the presets of whoever runs the tests stay out. */
	return setenv("XDG_CONFIG_HOME", tree->root, 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

int faketree_teardown(void **state)
{
	struct faketree *tree = *state;
	int status = nftw(tree->root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

	machine_close(tree->machine);
	free(tree->root);
	free(tree);
	return status;
}

void faketree_put(struct faketree *tree, const char *text, const char *path_format, ...)
{
	char relative[PATH_MAX];
	va_list args;

	va_start(args, path_format);
	vsnprintf(relative, sizeof(relative), path_format, args);
	va_end(args);

	char *path = mem_printf("%s/%s", tree->root, relative);

	for (char *slash = path + strlen(tree->root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}

	FILE *file = fopen(path, "w");

	if (!file || fprintf(file, "%s\n", text) < 0 || fclose(file))
		err(1, "%s", path);
	free(path);
}

void faketree_cpus(struct faketree *tree, const char *online, const char *possible)
{
	faketree_put(tree, online, "sys/devices/system/cpu/online");
	faketree_put(tree, online, "sys/devices/system/cpu/present");
	faketree_put(tree, possible, "sys/devices/system/cpu/possible");
}

void faketree_pmu(struct faketree *tree, const char *name, int type, const char *files)
{
	char *all = mem_printf("type=%d %s", type, files), *rest = NULL;

	for (char *text = strtok_r(all, " ", &rest); text; text = strtok_r(NULL, " ", &rest)) {
		const char *path = strsep(&text, "=");

		faketree_put(tree, text, "sys/bus/event_source/devices/%s/%s", name, path);
	}
	free(all);
}

void faketree_intel_core(struct faketree *tree, const char *name, int type, const char *cpus, bool big)
{
	faketree_put(tree, "processor\t: 0\nvendor_id\t: GenuineIntel\nmodel name\t: Intel(R) Core(TM)",
	             "proc/cpuinfo");
	faketree_pmu(tree, name, type,
	             "format/event=config:0-7 format/umask=config:8-15 format/edge=config:18 format/inv=config:23 "
	             "format/cmask=config:24-31 format/ldlat=config1:0-15 caps/max_precise=3 "
	             "events/cpu-cycles=event=0x3c events/instructions=event=0xc0");
	faketree_pmu(
		tree, name, type,
		big ? "events/slots=event=0x00,umask=0x4 events/topdown-retiring=event=0x00,umask=0x80 "
		      "events/topdown-bad-spec=event=0x00,umask=0x81 events/topdown-fe-bound=event=0x00,umask=0x82 "
		      "events/topdown-be-bound=event=0x00,umask=0x83 events/mem-loads=event=0xcd,umask=0x1,ldlat=3"
		    : "events/topdown-retiring=event=0xc2 events/topdown-bad-spec=event=0x73 "
		      "events/topdown-fe-bound=event=0x71 events/topdown-be-bound=event=0x74");
	if (cpus)
		faketree_put(tree, cpus, "sys/bus/event_source/devices/%s/cpus", name);
}

void faketree_x86_model(struct faketree *tree, const char *vendor, int family, int model)
{
	char *text = mem_printf("processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\nmodel name\t: x",
	                        vendor, family, model);

	faketree_put(tree, text, "proc/cpuinfo");
	free(text);
}

void faketree_amd(struct faketree *tree, int family, int model)
{
	faketree_cpus(tree, "0-3", "0-3");
	faketree_x86_model(tree, "AuthenticAMD", family, model);
	faketree_pmu(tree, "cpu", 4, "format/event=config:0-7,32-35 format/umask=config:8-15 caps/max_precise=0");
}

void faketree_arm_core(struct faketree *tree, const char *name, int type, const char *cpus)
{
	faketree_put(tree, "processor\t: 0\nCPU implementer\t: 0x41", "proc/cpuinfo");
	faketree_pmu(tree, name, type,
	             "format/event=config:0-15 format/long=config1:0 events/cpu_cycles=event=0x0011 "
	             "events/inst_retired=event=0x0008 events/l1d_cache=event=0x0004");
	faketree_put(tree, cpus, "sys/bus/event_source/devices/%s/cpus", name);
}

void faketree_alder_lake(struct faketree *tree)
{
	static const char imc[] =
		"cpumask=0 format/event=config:0-7 format/umask=config:8-15 "
		"events/read=event=0xff,umask=0x20 events/read.scale=6.103515625e-5 events/read.unit=MiB";

	faketree_cpus(tree, "0-23", "0-23");
	faketree_intel_core(tree, "cpu_core", 4, "0-15", true);
	faketree_intel_core(tree, "cpu_atom", 10, "16-23", false);
	faketree_pmu(tree, "software", 1, "");
	faketree_pmu(tree, "msr", 12, "format/event=config:0-63 events/tsc=event=0x00");
	faketree_pmu(tree, "power", 13,
	             "cpumask=0 format/event=config:0-7 events/energy-cores=event=0x01 "
	             "events/energy-cores.scale=2.3283064365386962890625e-10 events/energy-cores.unit=Joules");
	faketree_pmu(tree, "uncore_imc_0", 14, imc);
	faketree_pmu(tree, "uncore_imc_1", 15, imc);
}

struct machine *faketree_open(struct faketree *tree)
{
	struct error error;

	machine_close(tree->machine);
	if (machine_open(&tree->machine, tree->root, &error))
		errx(1, "%s", error.text);
	return tree->machine;
}
