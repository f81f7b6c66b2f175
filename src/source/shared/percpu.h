/* Groups on whole CPUs: one of each on every CPU of the scope, opened again when a CPU returns. */
#pragma once

#include "base/clock.h"
#include "source/shared/counter.h"
#include "source/shared/rotation.h"

struct percpu_cpu {
	struct counter *counters; /* by group; NULL while nothing is open there */
	struct group_time *times; /* by group, over the last interval */
	struct dummy_groups dummies;
	int failure;      /* of the last attempt to open them */
	bool missed;      /* it was online for some of the last interval with no groups on it */
	bool has_left;    /* its groups died in that interval, and it may have been back since for a while */
	bool fresh;       /* opened by the last call */
	bool ran_guests;  /* a KVM guest had the PMU for some of that interval */
	uint64_t read_at; /* when the last reading ended, where the PMU is mediated */
};

struct percpu {
	const struct source_setup *setup;
	struct cpuset unused;    /* the scope's tasks cannot run there, so nothing is opened */
	bool clocks;             /* hardware groups carry a hidden clock */
	struct moment started;   /* when fresh CPUs were last read for their baselines */
	struct percpu_cpu *cpus; /* by CPU number */
	uint64_t *counts;        /* by member, of the CPU that was read last */
};

/* Returns the first failure of a CPU that is not just away; the other CPUs count all the same. */
int percpu_open(struct percpu *percpu, const struct source_setup *setup, bool clocks, const struct cpuset *unused);
/* For each CPU number in each interval, online or not. Adds a SLICE_CPU if `slice` is set. */
void percpu_read(struct percpu *percpu, struct frame *frame, int cpu, bool slice);
/* In place of percpu_read, where nothing of the scope ran and the CPU is not to be interrupted. */
void percpu_pass_over(struct percpu *percpu, int cpu);
/* Closes a CPU's groups, and adds it to the unused. */
void percpu_leave(struct percpu *percpu, int cpu);
/* Whether it is an isolated CPU that the scope has only with all others. Nothing but the readings interrupts that. */
bool percpu_is_spared(const struct percpu *percpu, int cpu);
/* On one CPU. It does not split the groups. */
void percpu_rotate(struct percpu *percpu, int cpu, const struct rotation_step *step);
/* After the readings: starts the CPUs that came online. Returns as percpu_open does. */
int percpu_open_missing(struct percpu *percpu);
void percpu_close(struct percpu *percpu);
