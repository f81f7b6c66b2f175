#include "catalog/sysfs_tree.h"

/* The four events of the first level add up to the slots, whatever a core's width. */
#define SLOTS "(topdown\\-retiring + topdown\\-bad\\-spec + topdown\\-fe\\-bound + topdown\\-be\\-bound)"

/*
 * The names are those of Intel's tables, so that a command line holds with the tables and without. On the second level
 * the hardware counts one child of each node. The other is what that leaves of the parent.
 */
static const struct node {
	const char *name, *parent, *event;
	bool is_rest;
	const char *description;
} nodes[] = {
	{ "tma_retiring", NULL, "topdown-retiring", false, "Slots that did useful work." },
	{ "tma_bad_speculation", NULL, "topdown-bad-spec", false, "Slots whose work was thrown away." },
	{ "tma_frontend_bound", NULL, "topdown-fe-bound", false, "Slots for which no instruction was ready." },
	{ "tma_backend_bound", NULL, "topdown-be-bound", false, "Slots that waited for data or for a unit." },
	{ "tma_heavy_operations", "tma_retiring", "topdown-heavy-ops", false,
	  "Useful slots of instructions that take several operations, or microcode." },
	{ "tma_light_operations", "tma_retiring", "topdown-heavy-ops", true,
	  "Useful slots of instructions that take one operation." },
	{ "tma_branch_mispredicts", "tma_bad_speculation", "topdown-br-mispredict", false,
	  "Slots lost to mispredicted branches." },
	{ "tma_machine_clears", "tma_bad_speculation", "topdown-br-mispredict", true,
	  "Slots lost to other flushes of the pipeline, as for memory ordering or self-modifying code." },
	{ "tma_fetch_latency", "tma_frontend_bound", "topdown-fetch-lat", false,
	  "Slots of cycles in which the front end delivered nothing, as after a miss in the instruction cache." },
	{ "tma_fetch_bandwidth", "tma_frontend_bound", "topdown-fetch-lat", true,
	  "Slots of cycles in which the front end delivered too little." },
	{ "tma_memory_bound", "tma_backend_bound", "topdown-mem-bound", false,
	  "Slots that waited for loads and stores." },
	{ "tma_core_bound", "tma_backend_bound", "topdown-mem-bound", true,
	  "Slots that waited for an execution unit, or for the result of another operation." },
};

void catalog_add_sysfs_tree(struct catalog *catalog)
{
	for (const struct node *node = nodes; node < nodes + ARRAY_SIZE(nodes); node++) {
		struct catalog_metric *metric = vec_push(&catalog->metrics);

		*metric = (struct catalog_metric){
			.name = mem_strdup(node->name),
			/* Both shares are rounded to steps of 1/255, so the child's may be the larger. */
			.formula = node->is_rest
			                   ? mem_printf("max(0, %s - \"%s\" / " SLOTS ")", node->parent, node->event)
			                   : mem_printf("\"%s\" / " SLOTS, node->event),
			.summary = mem_strdup(node->description),
			.description =
				mem_printf("%s%s", node->description,
			                   node->parent ? " Deeper levels need a tree in the vendor's tables." : ""),
			.scale_unit = mem_strdup("100%"),
			.sysfs_event = node->event,
			.file = "sysfs",
		};
		strings_add(&metric->groups, node->parent ? "TopdownL2" : "TopdownL1");
		if (node->parent)
			*vec_push(&metric->groups) = mem_printf("%s_group", node->parent);
	}
}
