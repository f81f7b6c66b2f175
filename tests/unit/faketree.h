/* Trees laid out like the /sys and /proc of real machines, in a temporary folder. */
#pragma once

#include "machine/machine.h"

struct faketree {
	char *root;
	struct machine *machine; /* once opened */
};

/* A cmocka setup and teardown: *state is an empty tree. */
int faketree_setup(void **state);
int faketree_teardown(void **state);

/* Writes the text and a newline, making the folders on the way. */
void faketree_put(struct faketree *tree, const char *text, const char *path_format, ...) PRINTF(3);
void faketree_cpus(struct faketree *tree, const char *online, const char *possible);
/* `files` is "path=text" for each file below the PMU's folder, with spaces between. */
void faketree_pmu(struct faketree *tree, const char *name, int type, const char *files);
/* `cpus` may be NULL, as on a CPU that is not hybrid. */
void faketree_intel_core(struct faketree *tree, const char *name, int type, const char *cpus, bool big);
/* After the PMUs, whose helpers write a cpuinfo of their own. */
void faketree_x86_model(struct faketree *tree, const char *vendor, int family, int model);
void faketree_amd(struct faketree *tree, int family, int model);
void faketree_arm_core(struct faketree *tree, const char *name, int type, const char *cpus);
/* cpu_core (type 4) on 0-15 and cpu_atom (type 10) on 16-23, with msr, power and two memory controllers. */
void faketree_alder_lake(struct faketree *tree);
struct machine *faketree_open(struct faketree *tree);
