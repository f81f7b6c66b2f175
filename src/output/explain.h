/* --explain: all that decides what can be counted here, gathered once and written as text or JSON. */
#pragma once

#include "event/probe_run.h"
#include "machine/policy.h"
#include "metric/metric.h"
#include "source/source.h"

#include <stdio.h>
#include <sys/resource.h>

struct diagnosis {
	const struct machine *machine; /* these three are borrowed */
	const struct plan *plan;
	const metrics *metrics;
	bool has_pmu, is_virtual;
	struct capacity capacities[TYPES_MAX];
	strings other_pmus;
	int vendor_tables;
	struct policy policy;
	strings capabilities;
	bool may_count_self, may_count_cpus, has_tracepoints;
	struct rlimit descriptors, locked_bytes;
	enum source_kind source;
	struct table_memory tables;      /* of the BPF source, on the screen; set by the caller */
	char *source_why;                /* or NULL */
	VEC(struct run_result) outcomes; /* for every instance of every group, in order; reasons are complete */
	strings obstacles, notes;        /* each with its remedy */
};

void diagnosis_make(struct diagnosis *diagnosis, const struct plan *plan, const metrics *bound,
                    const struct source_wish *wish);
void diagnosis_free(struct diagnosis *diagnosis);

void explain_text(FILE *out, const struct diagnosis *diagnosis);
void explain_json(FILE *out, const struct diagnosis *diagnosis);

/* One field of an attr, under the kernel's name. */
struct attr_field {
	const char *name;
	uint64_t value;
	bool hex;
};

#define ATTR_FIELDS_MAX 20

/* type and config, and the other fields that are not 0. Returns how many. */
size_t explain_fields(const struct perf_event_attr *attr, struct attr_field fields[ATTR_FIELDS_MAX]);
/* "uk", "u", "k" or "": what is really counted of a slot that was asked for. NULL if it is not counted. */
const char *explain_modes(const struct plan_group *group, const struct plan_instance *instance,
                          const struct plan_slot *asked);
