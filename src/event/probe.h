/* The state of one plan_probe: probe.c decides what counts, and probe_notices.c says why the rest does not. */
#pragma once

#include "event/probe_open.h"
#include "event/resolved.h"

struct complaint {
	struct advice advice;
	char *preset; /* or NULL */
	strings members;
};

typedef VEC(struct complaint) complaints;

struct probe {
	struct plan *plan;
	const struct machine *machine;
	bool sampling;
	int denial;   /* negative errno if nothing at all may be counted */
	bool has_pmu; /* valid once a hardware group has been seen */
	bool pmu_tried;
	struct hypervisor_probe hypervisor;
	held_breakpoints breakpoints;
	complaints complaints;
};

/* Whether it is a hardware event on a machine where no core PMU works. */
bool probe_lacks_pmu(struct probe *probe, const struct resolved *event);

/* Once the groups are settled: finds whether they fit together, and gives those that do not a witness. */
void probe_multiplexing(struct probe *probe);

/* For member m, which is a hardware event. `tried_all` follows the group's instances. */
void probe_complain_of_hardware(struct probe *probe, const struct plan_group *group,
                                const struct open_result *tried_all, size_t m);
/* Fills in the reason of instance i of a group, and complains of its members that are not on a core PMU. */
void probe_give_reason(struct probe *probe, size_t index, size_t i, const struct open_result *tried);
/* Turns all complaints into the plan's notices. */
void probe_add_notices(struct probe *probe);
