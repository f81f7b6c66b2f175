/* What the BPF programs and their loader share. */
#pragma once

#include <linux/types.h>

#define TASK_COUNTS_COUNTERS_MAX 128
#define TASK_COUNTS_VERDICTS 4096  /* a power of two */
#define TASK_COUNTS_TIMED_EVERY 61 /* a prime, so as not to fall into step with a few tasks that alternate */
#define TASK_COUNTS_NAME_SIZE 16
#define TASK_COUNTS_NOBODY 0xffffffffU /* the pid and tid of tasks that left a CPU unreported */
#define TASK_COUNTS_AGAIN 1            /* from a flush, when it interrupted another */

/* Constant once loaded, so the verifier drops what is not asked for. */
struct task_counts_config {
	__u32 n_counters, n_members; /* the members come first, and then the groups' hidden clocks */
	__u32 n_cpus;
	__u32 narrow;         /* tasks are chosen by id or by descent */
	__u32 follows_births; /* for a narrow scope, or to know the parents of tasks that exit at once */
	__u32 by_tid;
	__u32 command; /* this process joins when it execs */
	__u32 by_user, uid;
	__u32 by_cgroup;
};

/* Values in the map of chosen ids. */
enum {
	TASK_COUNTS_PROCESS = 1,
	TASK_COUNTS_THREAD = 2
};

struct task_counts_key {
	__u64 cgroup;
	__u32 pid, tid;
	__u32 cpu, epoch;
};

/* Stored with n_counters counts only. */
struct task_counts_sum {
	__u64 ns;
	__u64 named_at; /* a task that moves has several sums, and may exec between them */
	char name[TASK_COUNTS_NAME_SIZE];
	__u32 ppid;
	__u32 cut;     /* it came on a CPU unreported, and that time slice is left out */
	__u64 renames; /* the machine's, when the name was copied */
	__u64 counts[TASK_COUNTS_COUNTERS_MAX];
};

/* Mapped into the loader, which touches a CPU's only while the programs do not: see bpf_driver.c. */
struct task_counts_cpu {
	__u32 counted;  /* the CPU is in the scope */
	__u32 side;     /* which table, and which overflow, is being filled */
	__u32 watching; /* `since` and `last` are from when the running task came on */
	__u32 epoch;    /* how often it was restarted with new groups */
	__u64 running;  /* the task that was last seen to come on */
	__u32 owed;     /* the time slice that is ending is in the scope */
	__u32 busy;     /* a program that a flush can interrupt is taking a reading */
	__u32 clocks; /* the hidden clocks are read. Each flush sets it, and the loader clears it where they can rest */
	__u32 untimed;  /* switches until the program next times itself */
	__u64 timed_at; /* the start of this run, if it is timed */
	__u64 cost_ns;  /* of all runs, as estimated from those */
	__u64 lost_children;
	__u64 since, change_ns;
	__u64 last[TASK_COUNTS_COUNTERS_MAX], change[TASK_COUNTS_COUNTERS_MAX];
	struct task_counts_sum overflow[2];
} __attribute__((aligned(64)));

/* The order that a flush carries. 0 and 1 come from real switches. */
enum {
	TASK_COUNTS_SIDE_0 = 2,
	TASK_COUNTS_SIDE_1,
	TASK_COUNTS_RESTART
};
