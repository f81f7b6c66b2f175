/* What the BPF programs of task_waits.bpf.h and their loader share. Times are on the kernel's monotonic clock. */
#pragma once

#include "machine/wait_state.h"

#include <linux/types.h>

#define TASK_WAITS_STATE_BITS 4
#define TASK_WAITS_BORN WAIT_STATES       /* in place of the state before */
#define TASK_WAITS_DEAD (WAIT_STATES + 1) /* in place of the state */
#define TASK_WAITS_COMPAT 0x10000         /* as SYSCALL_COMPAT */
#define TASK_WAITS_NO_CALL (-1)
#define TASK_WAITS_EARLIER_CALL (-2) /* it may be in one that began before the programs did */
#define TASK_WAITS_SKIPPED_CALL (-3) /* it may be in one whose start the programs missed */
#define TASK_WAITS_CALL_COPIES 4     /* of on_call and of on_return. Each costs a little at every system call */
#define TASK_WAITS_NAME_SIZE 16
#define TASK_WAITS_SQUARE_SHIFT 10      /* of times that are squared, so that the sums fit */
#define TASK_WAITS_SKIPPING_PLACES 8192 /* a power of two */

/* A bit field: the word that it is in, and its bit. */
struct kernel_bit {
	__u32 word, mask;
};

/* In bytes, and within task_struct unless they say otherwise. */
struct kernel_offsets {
	__u32 state, tid, pid, flags, name, mm;
	struct kernel_bit iowait, frozen;
	struct kernel_bit memstall;       /* its mask is 0 where the kernel does not keep it */
	__u32 migration_disabled;         /* or 0 */
	__u32 run_delay, run_time;        /* the first may be 0 */
	__u32 migrations;                 /* where those spoil run_delay; or 0 */
	__u32 cpu_times;                  /* utime and stime */
	__u32 io_bytes;                   /* read_bytes and write_bytes */
	__u32 arguments;                  /* of mm_struct: arg_start and arg_end */
	__u32 credentials, effective_uid; /* the second within the first; or 0 */
	__u32 task_iterator;              /* no offset, but its BTF id; or 0 */
	/* Of pt_regs: */
	__u32 syscall, first_argument, second_argument;
	/* It is set during a 32-bit call: in the task on x86, and elsewhere in pt_regs. */
	struct kernel_bit compat;
	__u32 compat_is_in_task;
	/* From a task to its files, and from those to what they are: */
	__u32 files, file_table, file_array;
	__u32 file_inode, file_flags, file_dentry, dentry_name;
	__u32 inode_mode, inode_superblock, superblock_magic;
};

/* An address is used again, but not at the same time. */
struct task_waits_key {
	__u64 task, first_at;
};

/* The times add up from the thread's first_at to `since`, which tells a torn copy. */
struct task_waits_times {
	__u64 since; /* with the state that began then in its low bits */
	__u64 ns[WAIT_STATES];
	__u64 run_delay, run_time; /* the kernel's, when WAIT_UNFOLLOWED last began */
	__u64 ran_ns;              /* in that state, by the kernel's clock */
};

/* How a thread's waits are sampled past the bound: see task_waits_sampling.bpf.h. */
struct task_waits_sampling {
	__u64 counted_since;
	__u32 counted;    /* waits, since then */
	__u32 to_skip;    /* on average, between two that are followed */
	__u32 skipping;   /* in this stretch */
	__u32 weight;     /* the waits that the one under way stands for, if it is a sample */
	__u32 migrations; /* the kernel's, when the stretch began */
	/* Of its whole past: */
	__u64 doubted_ns;                 /* run-queue time that may be blocked time */
	__u64 weighted_ns[WAIT_RUNQUEUE]; /* the samples' blocked time, by reason */
	__u64 squares;                    /* of the same, in units of TASK_WAITS_SQUARE_SHIFT */
};

/* A thread's whole past since it was first seen. */
struct task_waits {
	__u64 first_at;
	struct task_waits_times times;
	/* As they were at a reading, if they have changed since: the loader may be kept from copying them for long. */
	struct task_waits_times kept;
	__u64 kept_reading;
	__u64 longest[2];         /* of the waits for a CPU that ended in an interval, by its side */
	__u32 longest_reading[2]; /* the low bits of the reading that began it */
	__u64 start, pid_start;   /* since boot; 0: before the programs were attached */
	__u32 pid, tid;
	__u64 cgroup;
	__u64 changed_at;  /* when it was last found in another cgroup, or newly admitted or not */
	__u32 ppid;        /* the process that made it, if it was born since the programs were attached */
	__u32 first_tid;   /* an exec gives a thread its leader's */
	__u32 moves;       /* the machine's, when the cgroup was found; 0 before that */
	__u8 admitted;     /* by the scope's user and cgroup */
	__u8 before;       /* its state until first_at */
	__u8 facts_before; /* of that state, if a wake-up ended it */
	__u8 last_kind;    /* of its last system call that blocked */
	__u8 last_passage; /* as it last left a CPU: see task_calls.bpf.h */
	__s32 call, crossed_call;
	__u64 call_since;
	__u64 crossed_since, crossed_reading; /* of the last call that has ended and was under way at a reading */
	struct task_waits_sampling sampling;
	__u64 skipped_at; /* the last time at which it may have made a call unseen */
};

static inline const struct task_waits_times *task_waits_times_at(const struct task_waits *waits, __u64 reading)
{
	return waits->kept_reading == reading ? &waits->kept : &waits->times;
}

/* A thread's system calls of one number. */
struct task_waits_call_key {
	struct task_waits_key of;
	__u64 number;
};

struct task_waits_calls {
	__u64 count, ns;
};

/* While a breakdown is wanted: what was followed of a CPU's last switch, for task_causes.bpf.c. */
struct task_waits_switch {
	__u64 at;
	__u64 left, came;          /* the tasks; or 0 */
	__u64 first_at, waited_ns; /* of the one that came */
	__u32 weight;              /* of the wait of the one that left */
};

/* For all CPUs, and mapped into the loader. */
struct task_waits_shared {
	__u64 reading;   /* when the last began, with the side that is being filled in its lowest bit */
	__u64 moves;     /* the machine's, at that time */
	__u64 untracked; /* how often a thread found no room */
	__u64 lost_exits, lost_calls;
	__u32 wants_breakdown; /* set by the loader */
};
