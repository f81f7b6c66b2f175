/* The BPF source's insides, shared by bpf/driver.c, bpf/cpus.c, bpf/sums.c and those for waits. */
#pragma once

#include "base/keyed.h"
#include "frame/task_stats.h"
#include "source/bpf/load.h"
#include "source/driver.h"
#include "source/shared/percpu.h"

struct bpf_cpu {
	bool multiplexed;           /* its groups have been, so the hidden clocks stay on */
	bool clocked;               /* they were on in the interval that is being read */
	bool is_busy;               /* a task in the scope ran there in the last subinterval */
	bool was_flushed;           /* at the last reading */
	bool got_new_groups[2];     /* by side: within that interval */
	struct task_counts_sum all; /* of that interval */
	uint64_t flushed_at, flushed[TASK_COUNTS_COUNTERS_MAX];
};

/* A thread's user and system time together. */
struct run_time {
	struct task_id id;
	uint64_t given_ns; /* in the frame that is being filled */
	uint64_t owed_ns;
};

struct bpf_source {
	struct source_context *context;
	struct percpu percpu;
	struct bpf_load *load;
	struct bpf_waits *waits; /* NULL unless a member needs them */
	bool lacks_reasons;      /* they are wanted, and this kernel's programs cannot find them */
	unsigned n_members, n_counters;
	int *of_member;       /* by core type, each member's counter there, or -1 */
	int *of_clock;        /* the same for each group's hidden clock */
	int *of_witness;      /* by core type, the counter of each group's witness, or -1 */
	unsigned subinterval; /* as in the keys */
	struct bpf_cpu *cpus;
	VEC(struct task_id) family; /* the descendants of -p that were known at the start */
	KEYED(struct run_time, id) run_times;
	unsigned side;
	struct cpuset online;      /* at the last reading */
	struct cpuset were_unused; /* in the interval that is being read */
	uint64_t flushing_ns[2];   /* by side: from the end of its interval for waits, to that on the last CPU */
	bool has_moves;            /* in the last interval, and the scope is a cgroup */
	uint64_t call_cost_ns;
	struct frame *frame;   /* the one being filled */
	unsigned losses;       /* in that interval: see bpf_load_losses */
	uint64_t old_top;      /* the scope's cgroup, if another directory has had its path during that interval */
	uint64_t next_old_top; /* the same, for the next reading */
	struct cgroup_table *all_cgroups; /* and then the whole tree */
};

/* Reading `slots` costs as much as reading a top-down metric, and is spared where it is their sum. */
static inline bool is_sum(const struct plan_instance *instance, int member)
{
	return instance->slots_is_sum && instance->slots.at[0].member == member;
}

static inline int *counters_on(const struct bpf_source *source, int type)
{
	return source->of_member + (size_t)type * source->context->setup.layout->members.n;
}

static inline int *witness_on(const struct bpf_source *source, int type, size_t g)
{
	return source->of_witness + (size_t)type * source->context->setup.layout->groups.n + g;
}

/* From the ids and starts that the programs have. */
struct task_id bpf_source_identify(const struct bpf_source *source, uint32_t pid, uint32_t tid, uint64_t pid_start,
                                   uint64_t start);
/* Empties the table that the flushes have left, into the source's frame. */
void bpf_source_take_sums(struct bpf_source *source, unsigned full);
/* Of one group. `unsure` gets time in which it may or may not have run. */
struct group_time bpf_source_time_of(const struct bpf_source *source, int cpu, size_t g,
                                     const struct task_counts_sum *sum, uint64_t *unsure);
/* `counts` is by member of the layout. */
void bpf_source_add_counts(const struct bpf_source *source, uint64_t *counts, int type, size_t g,
                           const struct task_counts_sum *sum);

void bpf_source_note_sampling(const struct bpf_source *source);
/* For the sum of a stratum. */
void bpf_source_add_bias(const struct bpf_source *source, struct slice_key key, const struct task_counts_sum *sum);
/* Once all sums are in the frame: holds the estimates against each CPU's exact counts. */
void bpf_source_check_samples(const struct bpf_source *source);
