#include "source/shared/residency.h"

/* Enabling a group on a running task costs it this much at most; a rotation off the counters takes a millisecond. */
#define SWITCH_ON_NS 20000
#define SWITCH_ON_SHARE 100 /* nor does that excuse more than this share of a very short run */
/* Skew never excuses more than this share, or it could hide real multiplexing. */
#define SKEW_SHARE 8

bool residency_accounts_for(uint64_t part, uint64_t whole, uint64_t skew)
{
	return part + MIN(skew, whole / SKEW_SHARE) + MIN(SWITCH_ON_NS, whole / SWITCH_ON_SHARE) >= whole;
}

struct group_time residency_apply(struct group_time kernel, struct cpumap_time cpumap)
{
	/* For a task that stayed in the CPU map, the group's enabled time settles it: it is from the same read. */
	bool settled = cpumap.sole && kernel.enabled;
	bool whole = kernel.running ? residency_accounts_for(kernel.running, kernel.enabled, 0) ||
	                                      (!settled &&
	                                       residency_accounts_for(kernel.running, cpumap.resident, cpumap.skew))
	                            : !cpumap.sole && cpumap.resident <= cpumap.skew;

	if (whole)
		return (struct group_time){ kernel.running, kernel.running };
	/* Estimates are all for the same stretch of time, the row's CPU time, unless skew makes that look too short. */
	return (struct group_time){ cpumap.resident > kernel.running ? cpumap.resident : kernel.enabled,
		                    kernel.running };
}
