/*
 * From the inputs of metrics to groups that really run. The kernel is asked what fits beside the watchdog, so counter
 * constraints, shared registers and SMT are all as its driver has them. Where a group that opens may yet not run, as on
 * an uncore PMU or with the events of a metric that has a MetricConstraint, it is run for a moment too.
 */
#pragma once

#include "event/plan.h"

struct packer;

/* The events that one metric needs on one core type. */
struct pack_request {
	strings events; /* each the -e text of one */
	int type;
	int level;           /* as in struct event_set */
	bool is_spare;       /* they are counted only if all still fits in one group */
	bool is_constrained; /* the tables warn that a group of them may open and never run */
};

struct packer *packer_new(const struct machine *machine);
/* Fails, and adds nothing, if the machine lacks one of the events there. */
int packer_add(struct packer *packer, const struct pack_request *request, struct error *error);
/* Another name, asked about before, for the same encoding on this core type; or NULL. */
const char *packer_synonym(struct packer *packer, const char *event, int type);
bool packer_is_empty(const struct packer *packer);
/*
 * Appends the groups. The first of each core type make one group of the plan, the second ones another, and so on.
 * A metric with an input that belongs to no task has all its inputs counted on whole CPUs.
 */
int packer_finish(struct packer *packer, struct plan *plan, struct error *error);
void packer_free(struct packer *packer);
