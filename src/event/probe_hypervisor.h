/*
 * Which core events a hypervisor really counts. It may accept an event and leave its counter at 0, and nothing says so.
 * An event that stays 0 on known work is either withheld or rare, and the two are told apart where that can be done.
 */
#pragma once

#include "machine/machine.h"

#include <linux/perf_event.h>

enum proof {
	PROOF_COUNTS,   /* or nothing speaks against it */
	PROOF_WITHHELD, /* the work must move it, or an event with the same code, and did not */
	PROOF_LACKING,  /* the work need not move it and did not, but the hypervisor withholds other events */
};

enum pmu_share {
	SHARE_UNKNOWN,
	SHARE_ALL, /* of the events that every PMU has */
	SHARE_SOME,
};

/* What has been learnt so far. It starts zeroed, but for the machine. */
struct hypervisor_probe {
	const struct machine *machine;
	bool is_examined, is_virtual, has_pmu;
	enum pmu_share shares[TYPES_MAX];
};

/* For an event that opens on this core type. On bare metal nothing is run. */
enum proof probe_hypervisor(struct hypervisor_probe *probe, int type, const struct perf_event_attr *attr);
