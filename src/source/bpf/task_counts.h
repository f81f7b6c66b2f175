/* What the BPF programs and their loader share. */
#pragma once

#include "source/bpf/task_waits.h"

#define TASK_COUNTS_COUNTERS_MAX 512 /* a core type's; the verifier must walk the loop over them */
#define TASK_COUNTS_VERDICTS 4096    /* a power of two */
#define TASK_COUNTS_TIMED_EVERY 61   /* a prime, so as not to fall into step with a few tasks that alternate */
#define TASK_COUNTS_NAME_SIZE 16
#define TASK_COUNTS_ARGUMENTS_MAX 2044 /* bytes: 2 KiB with their length */
#define TASK_COUNTS_LEVEL_MAX 15       /* one time slice in 2 to this power is read */
#define TASK_COUNTS_LONG 16            /* in a stratum, beside the level */
#define TASK_COUNTS_SUBINTERVALS 10    /* as SUBINTERVALS */
#define TASK_COUNTS_EPOCHS 8
#define TASK_COUNTS_RECENT_COUNTERS 16
#define TASK_COUNTS_SQUARE_SHIFT 4 /* of times that are squared, so that the sums fit */
#define TASK_COUNTS_BOUND_SHIFT 16 /* a bound is so many bits of a fraction */
#define TASK_COUNTS_AGAIN 1        /* from a flush, when it interrupted another */

/* Constant once loaded, so the verifier drops what is not asked for. */
struct task_counts_config {
	__u32 n_counters, n_members; /* the members come first, and then the groups' hidden clocks */
	__u32 n_cpus;
	__u32 narrow;          /* tasks are chosen by id or by descent */
	__u32 follows_cgroups; /* for the scope, or for rows */
	__u32 by_tid;
	__u32 loader;  /* its process id */
	__u32 command; /* this process joins when it execs */
	__u32 by_user, uid;
	__u32 by_cgroup;
	__u32 misses_timeslices; /* a task in the scope can also run outside it, with no move */
	__u32 max_overhead;      /* 0: no bound */
	__u32 recent_per_cpu;    /* a power of two */
	__u32 lacks_task_btf;    /* the running task's members must be read with a helper */
	__u32 has_copies;        /* the programs can be preempted: see bpf/programs.h */
	/* These need the offsets: */
	__u32 reads_cpu_times, reads_io, copies_arguments;
	__u32 follows_waits, finds_reasons, follows_syscalls;
	struct kernel_offsets offsets;
	__u8 call_kinds[SYSCALLS_MAX];
};

/* Members of task_struct, whose changes over a time slice follow the counts of a sum. */
enum {
	TASK_COUNTS_UTIME,
	TASK_COUNTS_STIME,
	TASK_COUNTS_READ_BYTES,
	TASK_COUNTS_WRITE_BYTES,
	TASK_COUNTS_FIELDS,
	/* After those, not changes but the latest values: */
	TASK_COUNTS_ALL_UTIME = TASK_COUNTS_FIELDS,
	TASK_COUNTS_ALL_STIME,
	TASK_COUNTS_EXTRA,
};

/* A process's command line at its last exec. */
struct task_counts_process {
	__u64 pid, pid_start;
};

struct task_counts_arguments {
	__u32 length;
	char text[TASK_COUNTS_ARGUMENTS_MAX];
};

/* An id of -p or -t. Times of tasks are since boot. */
struct task_counts_choice {
	__u64 process_until, thread_until; /* it stands for the one that had started by then; 0 for none */
};

/* What is known of a task, under its address. */
struct task_counts_task {
	__u64 start;      /* 0: before the programs were attached */
	__u64 ppid_start; /* the same of `ppid` */
	__u64 cgroup;     /* at the end of its last time slice; 0: unknown */
	__u32 moves;      /* the machine's, at that time */
	__u32 ppid;       /* the process that made it, which for a thread is its own */
	__u32 pid;        /* of a new process of the family, where the kernel's offsets are known; else 0 */
	/* The last interval, counted from 1, in which it had a sum; and in which it left a CPU unreported: */
	__u32 ran_in, left_unreported_in;
	__u8 is_family; /* it descends from a chosen process */
	__u8 tops;      /* the low bits of how many directories had had the scope's path, at that time */
	__u16 in_top;   /* that cgroup was the scope's, or below it */
	__u64 fields[TASK_COUNTS_FIELDS]; /* as far as they are in sums */
};

struct task_counts_key {
	__u32 pid, tid;
	__u32 birth; /* differs for tasks that have the same ids one after the other */
	__u16 cpu;
	__u8 epoch : 3;
	__u8 stratum : 5;     /* 0 where every time slice is read; else the level, perhaps with TASK_COUNTS_LONG */
	__u8 subinterval : 7; /* its number plus one, or 0 */
	__u8 in_top : 1;      /* else it is in the scope only if the scope's cgroup turns out to have been made again */
	__u64 cgroup;         /* 0: it changed during the time slice. Stored only where cgroups are followed */
};

/* Why a time slice is left out. */
enum {
	TASK_COUNTS_UNREPORTED = 1, /* the task came on a CPU unreported */
	TASK_COUNTS_MOVED = 2,      /* it entered or left the scope's cgroup while it ran */
};

/* Stored with n_counters counts only, and the extra ones where fields are read. */
struct task_counts_sum {
	__u64 ns;
	__u64 read_ns; /* the part that the counts are of */
	/* Of a stratum: */
	__u32 time_slices, samples;
	__u64 squares;  /* of the samples' lengths */
	__u64 named_at; /* a task that moves has several sums, and may exec between them */
	char name[TASK_COUNTS_NAME_SIZE];
	__u32 ppid;
	__u32 cut; /* why some time slices are left out */
	__u64 start, pid_start;
	__u64 renames;        /* the machine's, when the name was copied */
	__u32 uid, flags;     /* the latter is task_struct's, where its times are read */
	__u32 effective_user; /* its id plus one; 0 where that cannot be read */
	__u32 changed_user;   /* `uid` did, between its time slices */
	__u64 counts[TASK_COUNTS_COUNTERS_MAX + TASK_COUNTS_EXTRA];
};

/* What the programs cost on one CPU: see task_overhead.bpf.h. */
struct task_overhead {
	__u64 ns;           /* of all runs, as estimated from those that were timed */
	__u64 timed_ns;     /* the last of those */
	__u32 untimed;      /* runs until the next */
	__u32 has_followed; /* this run has done work that sampling could spare */
	__u64 skipping_ns;  /* what a switch takes that has none, on average */
	__u64 sample_ns;    /* what the runs that have some take from one sample to the next, on average */
	__u64 since_sample_ns;
	__u64 paid_at;
	__s64 debt_ns;     /* past the bound */
	__u64 spacing_ns;  /* a task is followed once in so long; 0: always */
	__u32 least_level; /* of any task */
};

/* Of the tasks at the addresses of one slot. */
struct task_counts_changes {
	__u32 births, renames;
};

/* A task that has lately run on a CPU: see task_recent.bpf.h. Stored with n_counters counts only, if so many fit. */
struct task_counts_recent {
	__u64 task;
	struct task_counts_key key; /* of its last time slice that was looked up */
	__u32 changes;              /* to whatever may alter that, at the time */
	__u64 ticks, bytes, user;   /* what else must stay as it was then */
	__u64 seen_at;
	__u32 next; /* the place of the next that its CPU has listed, plus one; or 0 */
	__u8 is_listed;
	__u8 stratum, works; /* at hand: the key's, and whether it is of a task in the scope */
	__u8 side;           /* of the key's sum */
	__u8 is_valid;       /* later time slices can go by the key */
	__u8 owed;           /* it was in the scope */
	/* See task_sampling.bpf.h: */
	__u8 level;
	__u16 to_sample;    /* time slices before the next that is read */
	__u16 to_block_end; /* and after that one */
	__u32 counted;      /* time slices, since: */
	__u64 counted_since;
	/* Of the time slices that are still to be added to the key's sum: */
	__u64 ns, time_slices;
	__u64 counts[TASK_COUNTS_RECENT_COUNTERS];
};

/* Mapped into the loader, which touches a CPU's only while the programs do not: see bpf/cpus.c. */
struct task_counts_cpu {
	__u32 counted;              /* the CPU is in the scope */
	__u32 side;                 /* which table, and which overflow, is being filled */
	__u32 watching;             /* `since` is from when the running task came on */
	__u32 epoch;                /* how often it was restarted with new groups, modulo TASK_COUNTS_EPOCHS */
	__u64 running;              /* the task that was last seen to come on */
	__u32 owed;                 /* the time slice that is ending is in the scope */
	__u32 cut;                  /* why it is left out all the same */
	struct task_counts_key key; /* where it belongs */
	__u64 moves;                /* the machine's, when it began */
	__u32 key_side;             /* of its sum */
	__u32 changes;              /* as in a recent task's entry, before its key was found */
	__u32 busy;                 /* a program that a flush can interrupt is taking a reading. A switch clears it */
	__u32 clocks; /* the hidden clocks are read. Each flush sets it, and the loader clears it where they can rest */
	__u32 is_read;    /* `last` is from when the running task came on */
	__u32 level;      /* of its time slice: see task_sampling.bpf.h */
	__u32 recent;     /* the index of its valid entry, plus one; or 0 */
	__u32 has_fields; /* `fields` are from when it came on */
	__u32 listed;     /* the place of the first recent task that has a valid key or time to add, plus one; or 0 */
	__u32 missed_flushes; /* by the loader */
	__u32 needs_flush;    /* a task that may be in the scope has been here since the last */
	struct task_overhead overhead;
	__u32 subinterval; /* for keys */
	__s32 room;        /* for so many more sums; then subintervals are no longer told apart */
	__u32 worked;      /* a task in the scope, other than the loader, has run since that cleared this */
	__u64 lost_children;
	__u64 since, sampled_since, flushed_at;
	__u64 read_ns;       /* of the time slice that is ending */
	__u64 usual_cost_ns; /* of one like it, if it is a sample */
	__u64 last[TASK_COUNTS_COUNTERS_MAX], change[TASK_COUNTS_COUNTERS_MAX], flushed[TASK_COUNTS_COUNTERS_MAX];
	/* What one reading takes, and adds to each counter: as last measured, and the time before. */
	__u32 samples, reading_ns[2], reading_counts[TASK_COUNTS_COUNTERS_MAX][2];
	__u64 fields[TASK_COUNTS_FIELDS]; /* of the running task, when it came on */
	__u64 idle;                       /* this CPU's idle task, once it has been seen */
	struct task_waits_switch followed;
	/* While system calls are followed by copies of the programs: */
	__u64 last_edge; /* the running task and its passage, once a copy has seen that: see task_calls.bpf.h */
	__u32 passage, may_have_skipped; /* of the task that is leaving */
	__u32 pinned; /* tasks that wait for this CPU with migration disabled, as they do inside a program */
	struct task_counts_sum overflow[2], unreported[2];
	/* In the entry after the last CPU's: */
	__u64 mkdirs, mkdirs_seen; /* cgroups made, and as many as the loader knows of */
	__u32 tops;                /* directories that have had the path of the scope's cgroup */
	__u32 intervals;           /* that have ended on every CPU */
	__u32 command_has_joined;
} __attribute__((aligned(64)));

/* The order that a flush carries. 0 and 1 come from real switches. */
enum {
	TASK_COUNTS_SIDE_0 = 2,
	TASK_COUNTS_SIDE_1,
	TASK_COUNTS_RESTART,
	TASK_COUNTS_SPLIT, /* just ends the time slice */
	/* These end the interval of all waits, and leave the counts alone: */
	TASK_COUNTS_WAITS_SIDE_0,
	TASK_COUNTS_WAITS_SIDE_1,
	TASK_COUNTS_ORDERS,
};
