#include "frame/residency.h"

/* Enabling a group on a running task costs it this much at most; a turn off the counters takes a millisecond. */
#define SWITCH_ON_NS 20000
/* Skew never excuses more than this share, or it could hide real multiplexing. */
#define SKEW_SHARE 8

bool residency_accounts_for(uint64_t part, uint64_t whole, uint64_t skew)
{
	return part + MIN(skew, whole / SKEW_SHARE) + MIN(SWITCH_ON_NS, whole / 100) >= whole;
}

struct group_time residency_apply(struct group_time kernel, struct lane_time lane)
{
	/* Where it can be used, the group's own enabled time is best: it comes from the same read. */
	uint64_t could = lane.sole && kernel.enabled ? kernel.enabled : lane.resident;
	uint64_t skew = lane.sole ? 0 : lane.skew;
	bool whole = kernel.running ? residency_accounts_for(kernel.running, could, skew) ||
	                                      residency_accounts_for(kernel.running, kernel.enabled, 0)
	                            : could <= skew;

	return (struct group_time){ whole ? kernel.running : could, kernel.running };
}
