#include "source/residency.h"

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
	/* For a task that stayed in the lane, the group's own enabled time settles it: that comes from the same read.
	 */
	bool settled = lane.sole && kernel.enabled;
	bool whole = kernel.running
	                     ? residency_accounts_for(kernel.running, kernel.enabled, 0) ||
	                               (!settled && residency_accounts_for(kernel.running, lane.resident, lane.skew))
	                     : !lane.sole && lane.resident <= lane.skew;

	if (whole)
		return (struct group_time){ kernel.running, kernel.running };
	/* Estimates are all for the same stretch of time, the row's CPU time, unless skew makes that look too short. */
	return (struct group_time){ lane.resident > kernel.running ? lane.resident : kernel.enabled, kernel.running };
}
