/*
 * Tells multiplexing from time spent elsewhere, for groups that follow a task. The kernel's enabled time runs on
 * every CPU, and running time only in a group's own CPU map: one core type, or one CPU.
 */
#pragma once

#include "frame/frame.h"

struct cpumap_time {
	uint64_t resident; /* the task ran in this CPU map */
	uint64_t skew;     /* how far two readings here can differ only because they were not taken at once */
	bool sole;         /* it ran in no other */
};

/* A group's times with residency in place of the kernel's enabled time. */
struct group_time residency_apply(struct group_time kernel, struct cpumap_time cpumap);
/* Whether `part` is all of `whole`, as far as readings that are `skew` apart can tell. */
bool residency_accounts_for(uint64_t part, uint64_t whole, uint64_t skew);
