/*
 * Keeps periodic work from falling into step with the kernel's rotation of groups, which has a fixed period.
 *
 * At each of its ticks the kernel moves the first group that runs to the back. A dummy group, of a dummy event and a
 * disabled hardware member, takes no counter, and comes to the front while it is disabled. Enabled, it is moved in
 * place of a real one, so the rotation is delayed by a tick. That is done at random times. The real groups are never
 * touched, so their times stay the kernel's own, whatever becomes of grouptop and whoever else counts.
 */
#pragma once

#include "event/perf.h"
#include "source/source.h"

/* What to do on each CPU or thread. */
struct rotation_step {
	int delay[TYPES_MAX]; /* by core type: so many dummy groups are to be enabled, and no more */
	bool splits;          /* before that, the groups are read, and this subinterval begins: */
	unsigned subinterval;
	uint64_t opens_until; /* dummy groups that are lacking wait for a later step from then on */
};

struct rotation {
	const struct source_setup *setup;
	int groups[TYPES_MAX]; /* that are rotated, as far as is known; 0 for none */
	struct rotation_step step;
	bool is_delaying;
	uint64_t tick_ns, due, split_at;
	uint64_t pause_ns;   /* the next, if it is settled */
	uint64_t paid_until; /* the steps so far are within their share of the time from then on */
	unsigned short seed[3];
};

void rotation_init(struct rotation *rotation, const struct source_setup *setup);
/* Starts or stops by what a frame shows, since others may use the counters too. */
void rotation_review(struct rotation *rotation, const struct frame *frame);
/* Has `take` take a step if one is due. Returns when the next is; UINT64_MAX while nothing is multiplexed. */
uint64_t rotation_tend(struct rotation *rotation, void (*take)(void *state, const struct rotation_step *step),
                       void *state);

/* Those of one core type on one CPU or thread. Zeroed is none. */
struct dummy_groups {
	VEC(perf_group) all;
	int enabled;
	bool refused;
};

/* As many as the plan's own groups call for. For a target whose children must inherit them. */
void dummy_groups_open(struct dummy_groups *dummies, const struct source_setup *setup, int type,
                       struct perf_target target);
/* Opens more as it needs them. */
void dummy_groups_step(struct dummy_groups *dummies, const struct source_setup *setup, int type,
                       struct perf_target target, const struct rotation_step *step);
long dummy_groups_descriptors(const struct dummy_groups *dummies);
void dummy_groups_close(struct dummy_groups *dummies);

#define DUMMY_GROUPS_MAX 15 /* and so the longest delay, in ticks; each takes descriptors */
#define DUMMY_GROUP_DESCRIPTORS 2
