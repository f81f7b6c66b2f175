/* What the programs of task_causes.bpf.c and their loader share. */
#pragma once

#include "machine/wait_cause.h"
#include "source/bpf/task_waits.h"

#define TASK_CAUSES_PATH_MAX 512
#define TASK_CAUSES_NAME_SIZE 256 /* of one part of a path */
#define TASK_CAUSES_UNIX_PATH_SIZE 108

enum {
	TASK_CAUSES_WAKER,
	TASK_CAUSES_PREEMPTOR,
};

/* In bytes, beside struct kernel_offsets. */
struct cause_offsets {
	__u32 stack, wake_cpu;
	__u32 third_argument; /* of pt_regs */
	/* From a task to its cgroup's queue on its CPU; and in that, its throttling. The first is 0 where there is
	 * none. */
	__u32 cfs_rq, throttle_count, throttled_time;
	__u32 file_mount, file_private, inode_number;
	__u32 dentry_parent, dentry_hash;
	__u32 mount_public, mount_parent, mount_point, mount_root; /* all four within struct mount */
	__u32 socket_sock, sock_family, sock_port, sock_peer_port;
	__u32 sock_address, sock_peer_address, sock_address_6, sock_peer_address_6; /* the last two may be 0 */
	__u32 unix_address, unix_peer, unix_address_length, unix_address_name;      /* the first may be 0 */
};

/* Constant once loaded. */
struct task_causes_config {
	__u32 follows_wakers; /* else only run-queue time has causes */
	__u32 finds_objects;
	__u32 has_registers_helper;
	struct cause_offsets offsets;
	__u8 call_targets[SYSCALLS_MAX];
};

/* Mapped into the loader. */
struct task_causes_shared {
	__u64 lost_parts;
	__u64 described; /* how many objects have been */
	__u32 registers; /* set by the loader: from a task's stack to its registers of user mode; 0 if not known */
};

/* A task; or with an enum wait_cause as its tid, something else. */
struct task_identity {
	__u32 tid, pid;
	__u64 name[TASK_WAITS_NAME_SIZE / sizeof(__u64)];
};

/* From when a thread leaves a CPU until it has one again. */
struct task_causes_wait {
	__u64 since;  /* 0: there is none */
	__u64 object; /* the key of its description; or 0 */
	struct task_identity waker;
	__u64 migrated_at, migrated_before; /* its last two moves to another CPU */
	__u32 from_cpu, cpu;                /* of the last of those; and where it got a CPU, once it has */
	__u64 cfs_rq, throttled_before;     /* its cgroup's queue, and for how long that had been throttled in all */
	__u64 throttled_ns;                 /* of this wait, once it has ended */
	__u32 weight;                       /* so many waits it stands for, if it is a sample */
	__u8 is_blocked, is_for_disk, target;
	__u8 idle_is_throttled; /* once it has ended: a limit explains why a CPU was idle meanwhile */
};

/* Under the task's address. */
struct task_causes_thread {
	struct task_causes_wait wait;
	struct task_causes_wait crossed; /* the last that has ended and was under way at a reading */
	__u64 crossed_reading;
	__u64 runnable_at;                  /* when these programs were attached, if it was runnable then */
	__u64 object_of_call;               /* of its last, which may go on after a stop */
	__u64 described, described_reading; /* an object that was known to have a description in that interval */
	__u32 tid;
};

/* One look-up serves both a cause and the histogram of lengths, each of which may be left out. */
struct task_causes_key {
	__u64 thread; /* see task_causes_thread_key */
	__u64 object;
	__u32 what;   /* a tid or an enum wait_cause; or 0 */
	__u16 kind;   /* TASK_CAUSES_WAKER or TASK_CAUSES_PREEMPTOR */
	__u16 bucket; /* or 0 */
};

struct task_causes_part {
	__u64 count, ns, longest_ns; /* of the cause */
	__u64 waits, waits_ns;       /* in the bucket */
	struct task_identity task;
	__u32 began_earlier; /* it has a wait that began before the interval */
};

struct socket_end {
	__u8 address[16];
	__u16 port; /* in the network's byte order */
};

struct task_causes_description {
	__u32 kind;
	__u32 pid;    /* of a futex */
	__u64 number; /* its address; or a file's inode */
	__u32 family; /* of a socket */
	__u16 length; /* of the text */
	__u8 reaches_root, is_cut;
	struct socket_end near, far;
	/* A file's name and then those of the folders above it, each with a NUL; or a Unix socket's address. */
	char text[TASK_CAUSES_PATH_MAX + TASK_CAUSES_NAME_SIZE];
};

/* A shorter key is quicker to look up. */
static inline __u64 task_causes_thread_key(__u64 task, __u64 first_at)
{
	return (task << 32 | task >> 32) ^ first_at;
}

static inline const struct task_causes_wait *task_causes_wait_at(const struct task_causes_thread *thread, __u64 reading)
{
	return thread->crossed_reading == reading ? &thread->crossed : &thread->wait;
}
