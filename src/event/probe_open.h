/* Opens one instance of a group for a moment, to learn what the kernel takes and in what form. */
#pragma once

#include "event/perf.h"
#include "event/plan.h"

enum fault {
	FAULT_ABSENT, /* the PMU has no such event */
	FAULT_NONE,
	FAULT_REFUSED,       /* for no reason that is known: see the errno */
	FAULT_DENIED,        /* see the errno */
	FAULT_NEEDS_KERNEL,  /* it needs kernel mode, which is denied */
	FAULT_NEEDS_CPUS,    /* it counts the core's other thread, and whole CPUs are denied */
	FAULT_NEVER_IN_USER, /* it needs kernel mode, which the user left out */
	FAULT_NOT_LEADER,    /* :D or :e on a member */
	FAULT_NO_BREAKPOINT, /* they are all taken */
	FAULT_MISFIT,        /* it opens alone, but not after the members before it */
};

struct verdict {
	enum fault fault;
	int code;       /* positive errno */
	bool user_only; /* it fell back to user mode */
};

struct open_result {
	struct verdict *verdicts; /* by member; FAULT_ABSENT for those that the instance does not hold. Owned */
	int misfit;               /* the member from which it does not fit, or -1 */
};

/* Breakpoints are claimed when they are opened, so those of earlier groups stay open while later ones are tried. */
typedef VEC(int) held_breakpoints;

/* For a moment's counting. The last close of a tracepoint blocks for some 50 ms, so a dummy may stand in for it. */
struct perf_event_attr probe_attr(const struct perf_event_attr *asked, bool real_tracepoint);
/* Whether an event that is open with exclude_kernel counts anything. */
bool probe_counts_in_user_mode(const struct perf_event_attr *attr, const char *canonical);
/* Fills in the instance's slots, as far as they opened, and if asked as far as they leave the watchdog its counter. */
struct open_result probe_open(const struct plan_group *group, struct plan_instance *instance,
                              const struct machine *machine, bool beside_watchdog, held_breakpoints *held);
