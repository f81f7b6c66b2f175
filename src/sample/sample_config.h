/* How to sample: the options, and for one group on one core type who leads, who samples and who logs at branches. */
#pragma once

#include "base/error.h"
#include "event/attr_kinds.h"
#include "event/plan.h"

#define FREQUENCY_DEFAULT 997 /* a prime, so that it does not fall into step with anything periodic */

enum call_graph {
	CALL_GRAPH_AUTO,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_NONE,
};

struct sampling_options {
	enum call_graph call_graph;
	uint32_t stack_copy;    /* bytes; 0: none. With CALL_GRAPH_AUTO it is the most, and the rings may allow less */
	uint64_t branch_filter; /* for branch_sample_type; 0: no branch records */
	uint64_t frequency;     /* 0: the default */
	uint64_t default_frequency; /* 0: FREQUENCY_DEFAULT */
};

/* Either text may be NULL. A mistake is -EINVAL. */
int sampling_options_parse(struct sampling_options *options, const char *call_graph, const char *branch_filter,
                           struct error *error);

#define STACK_COPY_USUAL 8192 /* that of `dwarf`, and the least of `auto` */
#define LOGGED_MAX 32         /* members that log their occurrences between branches */

struct sample_slot {
	struct perf_event_attr attr;
	int member;           /* -1: a helper */
	bool counts_switches; /* the helper that tells whether other tasks ran between two samples */
};

/* With no slots, the group is not sampled on this type. */
struct sample_config {
	int group, type;
	bool multiplexes;
	bool is_recorded;              /* by perf, perhaps with no running time: so clocks keep their own counts */
	VEC(struct sample_slot) slots; /* in the order of opening */
	size_t sampler;                /* the slot that samples */
	int counter_width;             /* bits for each logging slot in a branch's counter word */
};

struct sample_config_request {
	const struct machine *machine;
	const struct plan_group *group;
	const struct sampling_options *options;
	int leader;      /* the member that is to sample, if it can */
	bool is_on_cpus; /* the group stays on a CPU, and counts for whichever task runs there */
};

/* Fills in all but group and type, having tried it on the calling thread. It fails only on the user's mistakes. */
int sample_config_make(struct sample_config *config, const struct sample_config_request *request, notices *said,
                       struct error *error);
void sample_config_free(struct sample_config *config);
/* Whether a slot is a member that is charged with its change since the last sample: neither the sampler nor a clock. */
bool sample_config_follows(const struct sample_config *config, size_t slot);

/* Sets what all the events in a ring must have alike. */
void sample_attr_prepare(struct perf_event_attr *attr);
/* What every event of the profiler starts from: one that counts nothing, and is allowed wherever any is. */
struct perf_event_attr sample_dummy_attr(void);

static inline const struct perf_event_attr *sample_config_attr(const struct sample_config *config)
{
	return &config->slots.at[config->sampler].attr;
}
/* With FORMAT_LOST where the kernel has it. */
uint64_t sample_read_format(void);
