/* What the -e lists come to on this machine: for each group, the attributes to open on each PMU. */
#pragma once

#include "base/notice.h"
#include "event/member_kinds.h"
#include "machine/machine.h"

#include <linux/perf_event.h>

#define EVENTS_TEXT_MAX 16384 /* bytes in one -e list */
#define GROUPS_MAX 512
#define GROUP_MEMBERS_MAX 256
#define MEMBERS_MAX 2048 /* in all groups together */

/* The values of these two are stored in recordings. */
enum group_kind {
	GROUP_CORE,     /* one instance for each core type that has any of its hardware members */
	GROUP_SOFTWARE, /* one instance, which follows a task on to any CPU: software, tracepoints, breakpoints, msr */
	GROUP_UNCORE,   /* one instance for each PMU, on the CPUs of its cpumask; a snapshot on every CPU */
};

enum support {
	SUPPORT_YES,
	SUPPORT_NO,
	SUPPORT_DENIED,
};

/* A column, as the user typed it. */
struct member {
	char *name;      /* as typed, or its name= term */
	char *canonical; /* without PMU and modifiers, aliases resolved: "cycles" for cpu_core/cpu-cycles/u */
	char *unit;      /* "" for a plain count, "ns" for clocks and times, else from sysfs */
	double scale;    /* from sysfs, else 1 */
	/* NULL unless it counts something else on this CPU than its name says: in a sentence, and for a header. */
	char *meaning, *qualifier;
	bool hits_only;      /* a cache's "loads" that leave its misses out */
	bool snapshot;       /* a reading, not a count. Frames hold it times the running time in microseconds */
	bool is_unproven;    /* the hypervisor withholds some events and may this one, so its 0 is only a lower bound */
	unsigned rounded_on; /* a bit for each core type on which its slot is_rounded; in a layout only */
	enum member_kind kind;
	uint64_t unknown_kind;           /* the stored id of a kind that this release does not know; else 0 */
	bool user, kernel;               /* the modes really counted */
	bool names_pmu;                  /* it was asked for on one core type only */
	enum support support[TYPES_MAX]; /* by core type; all alike outside a GROUP_CORE */
};

/* "uk", "u", "k" or "". */
static inline const char *modes_name(bool user, bool kernel)
{
	static const char *const names[2][2] = { { "", "k" }, { "u", "uk" } };

	return names[user][kernel];
}

struct plan_slot {
	struct perf_event_attr attr; /* what to count; disabled, inherit and read_format are left to whoever opens it */
	int member;                  /* within the group; -1 for a helper such as an added `slots` */
	char *event;
	bool is_level_1;   /* one of the four top-down metrics that share out `slots` */
	bool is_rounded;   /* one of any level, from the register that holds them in steps: see topdown_reset.h */
	bool is_witness;   /* other groups count the same, so that their estimates can be held against each other */
	bool most_precise; /* :P, so precise_ip is only an upper bound */
};

typedef VEC(struct plan_slot) plan_slots;

struct plan_instance {
	char *pmu;
	int type;           /* core type in a GROUP_CORE, else TYPE_ALL */
	struct cpuset cpus; /* GROUP_UNCORE */
	plan_slots asked;   /* as resolved, the leader first */
	plan_slots slots;   /* what the kernel takes of that, after plan_probe; empty if nothing */
	bool slots_is_sum;  /* `slots` leads all four of level 1, so reading those tells it too */
	char *reason;       /* why slots falls short of asked, or NULL */
};

struct plan_group {
	char *name; /* "{cycles,instructions}", "cycles", or the name before the brace */
	char *text; /* -e text that gives this group alone; empty if this machine knows none of its names */
	enum group_kind kind;
	VEC(struct member) members; /* in typed order */
	int sampler;                /* the member that :N chose, else 0 */
	VEC(struct plan_instance) instances;
	const char *preset;            /* as in the request that added it */
	bool is_for_recording;         /* it is counted only so that a replay has it */
	bool is_packed;                /* from the inputs of metrics: see pack.h */
	int pass;                      /* from 1, see plan_share_out; 0: all */
	bool is_resting;               /* it is left out of this pass */
	struct resolved_group *origin; /* private to src/event */
};

struct plan {
	VEC(struct plan_group) groups;
	int multiplexed[TYPES_MAX]; /* by core type: how many groups the kernel must rotate; 0 if they fit together */
	notices notices;
	bool lacks_pmu; /* the machine does; set by whoever has asked */
	bool user_only; /* the probe had to leave out kernel mode */
	/* KVM hands the PMU to guests. A hardware group's enabled and running times then stand still in such a guest.
	 */
	bool is_mediated;
};

struct plan_request {
	const char *events;    /* one -e list */
	bool as_group;         /* --group-reads */
	bool lenient;          /* from a preset: a name unknown here is an unsupported member, not an error */
	const char *only_type; /* from a preset: count on this core PMU alone; or NULL */
	const char *preset;    /* its name, for the notices; or NULL */
	const char *reason;    /* from a preset: why names that are unknown here cannot be counted; or NULL */
	bool weak;             /* as if every group said :W */
};

/* Appends the list's groups to a plan, which starts zeroed. Opens nothing. On failure the plan is as it was. */
int plan_add(struct plan *plan, const struct machine *machine, const struct plan_request *request, struct error *error);

/*
 * Tries every instance on the calling thread (or its CPUs, for GROUP_UNCORE), and fills in slots, support, modes and
 * notices. It joins topdown events, falls back to user mode, retries exclude bits, splits weak groups, and drops :p,
 * period= and freq= unless `sampling`. It leaves out the events that a hypervisor never counts. Call it once.
 * A GROUP_CORE with no hardware member left on any type becomes a GROUP_SOFTWARE of the rest, if there is a rest.
 */
void plan_probe(struct plan *plan, const struct machine *machine, bool sampling);

/*
 * For a command that can be run again: gives each hardware group a pass, in which it has to share the PMU only with
 * groups that fit beside it. Returns how many there are. Other groups, and pinned ones, are in every pass.
 */
int plan_share_out(struct plan *plan, const struct machine *machine);
void plan_choose_pass(struct plan *plan, int pass);

/* Whether the text is -e text for which this machine has an encoding. Opens nothing. */
bool plan_knows(const struct machine *machine, const char *events);
/* The instance that counts on CPUs of this core type, or NULL if none has slots or it rests. Not for GROUP_UNCORE. */
const struct plan_instance *plan_instance_on(const struct plan_group *group, int type);
/* The instance's first member that is on a core PMU, or NULL. */
const struct plan_slot *plan_hardware_slot(const struct plan_group *group, const struct plan_instance *instance);
/* The first member with this name or canonical name, in any letter case; or NULL. */
const struct member *plan_find_member(const struct plan *plan, const char *name);
size_t plan_count_members(const struct plan *plan);
/* Whether any member is a perf event, and not a time or a wait. */
bool plan_needs_perf(const struct plan *plan);
/* Whether any of those can be opened. */
bool plan_has_slot(const struct plan *plan);
/* Whether any member can be counted at all. */
bool plan_counts_anything(const struct plan *plan);
/* Whether any member is a uprobe, which no child can inherit. */
bool plan_has_uprobe(const struct plan *plan);
/* Frees the groups from this one on. */
void plan_truncate(struct plan *plan, size_t n_groups);
void plan_free(struct plan *plan);

/* Whether its values for two rows or intervals can be added. */
static inline bool member_adds_up(const struct member *member)
{
	return !member->snapshot && member_kinds[member->kind].quantity != QUANTITY_MAXIMUM;
}

/* Whether it makes sense per second. */
static inline bool member_has_rate(const struct member *member)
{
	return member->kind != MEMBER_DURATION && member_adds_up(member);
}

void member_copy(struct member *to, const struct member *from);
void member_free(struct member *member);
