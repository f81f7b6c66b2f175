/* Opens one instance of a group for a moment, to learn what the kernel takes and in what form. */
#pragma once

#include "event/perf.h"
#include "event/plan.h"
#include "event/probe_hypervisor.h"
#include "event/trial.h"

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
	FAULT_GUEST_HAS_PMU, /* it includes guests, and one has the PMU to itself */
	FAULT_WITHHELD,      /* it opens, but the hypervisor never counts it */
};

struct verdict {
	enum fault fault;
	int code;         /* positive errno */
	bool user_only;   /* it fell back to user mode */
	bool is_unproven; /* as in struct member */
};

struct open_result {
	struct verdict *verdicts; /* by member; FAULT_ABSENT for those that the instance does not hold. Owned */
	int misfit;               /* the member from which it does not fit, or -1 */
	bool is_starved;          /* the kernel took that member, and then did not run the group */
};

/* Breakpoints are claimed when they are opened, so those of earlier groups stay open while later ones are tried. */
typedef VEC(int) held_breakpoints;

/* For a moment's counting. The last close of a tracepoint blocks for some 50 ms, so a dummy may stand in for it. */
struct perf_event_attr probe_attr(const struct perf_event_attr *asked, bool real_tracepoint);
/* Whether an event that is open with exclude_kernel counts anything. */
bool probe_counts_in_user_mode(const struct perf_event_attr *attr, const char *canonical);
/* Fills in the instance's slots, as far as they opened, and if asked as far as they leave the watchdog its counter. */
struct open_result probe_open(const struct plan_group *group, struct plan_instance *instance,
                              struct hypervisor_probe *hypervisor, bool beside_watchdog, held_breakpoints *held);

/* A group that grows for as long as the kernel finds room for it beside the watchdog. */
struct probe_fit {
	const struct machine *machine;
	const char *pmu;
	int type; /* the core type, or TYPE_ALL */
	struct perf_target target;
	struct perf_event_attr slots; /* zeroed on a PMU that has none */
	perf_group group;
	perf_attrs opened; /* the group, less the watchdog's event */
	size_t n_members;  /* those that took no room too */
	bool has_slots;
	/* A member has room only if the group then runs. Each start resets it: to true on an uncore PMU, else to false.
	 */
	bool must_run;
};

struct probe_fit probe_fit_new(const struct machine *machine, const char *pmu);
/* Whether the event is `slots`, or is read out of it. */
bool probe_fit_needs_slots(const struct probe_fit *fit, const struct perf_event_attr *attr);
/* Empties the group. */
void probe_fit_start(struct probe_fit *fit, bool with_slots);
/* Adds them all, or none if there is no room. NULL, and an event that cannot be opened at all, take none. */
bool probe_fit_add(struct probe_fit *fit, const struct perf_event_attr *const *attrs, size_t n);
void probe_fit_free(struct probe_fit *fit);
