/*
 * What a thread is doing at one moment, and the one rule that says why it is blocked. The BPF programs and /proc each
 * gather the facts in their own way, and both put them to this rule.
 */
#pragma once

#define SYSCALLS_MAX 512
#define PF_NO_USER_MODE 0x200010 /* PF_KTHREAD and PF_IO_WORKER, in a task's flags */
#define PF_MEMALLOC 0x800        /* it is reclaiming or compacting memory */

#define WAIT_INLINE static inline __attribute__((always_inline))

enum wait_state {
	WAIT_OTHER, /* blocked, for none of the reasons that follow */
	WAIT_DISK,
	WAIT_FUTEX,
	WAIT_INPUT,
	WAIT_SLEEP,
	WAIT_MEMORY,
	WAIT_UNSURE, /* blocked, and the reason cannot be told */
	WAIT_RUNQUEUE,
	WAIT_RUNNING,
	WAIT_UNREPORTED, /* the kernel left out a switch or a wake-up */
	WAIT_UNFOLLOWED, /* running or blocked, while its switches were left alone to hold --max-overhead */
	WAIT_STATES,
};

/* What the kernel says of a blocked thread. */
enum wait_fact {
	FACT_STOPPED = 1,         /* by a signal, a tracer or its cgroup's freezer */
	FACT_UNINTERRUPTIBLE = 2, /* state D */
	FACT_IOWAIT = 4,   /* in_iowait: for a block device if uninterruptible, but io_uring sets it for anything */
	FACT_MEMSTALL = 8, /* what pressure stall information counts as a wait for memory */
	FACT_UNSEEN = 16,  /* where neither of those two is set, one may hold all the same */
};

/* What a system call waits for, if it is the call itself that waits. */
enum call_kind {
	CALL_OTHER, /* also where it is in no call */
	CALL_SYNC,
	CALL_LOCK,
	CALL_INPUT,
	CALL_SLEEP,
	CALL_CLONE,
	CALL_UNKNOWN, /* it cannot be seen; or it waits for requests of any kind, as those of AIO and io_uring do */
	/* These depend on more than the number: */
	CALL_ON_FILE, /* the first argument: see call_on_file */
	CALL_SELECT,  /* see call_with_arguments */
	CALL_POLL,
	CALL_RESTART, /* it goes on with a call that a stop has broken off */
};

/* With no descriptors, select and poll are a way to sleep. */
WAIT_INLINE enum call_kind call_with_arguments(enum call_kind kind, unsigned first, unsigned second)
{
	if (kind != CALL_SELECT && kind != CALL_POLL)
		return kind;
	return (kind == CALL_SELECT ? first : second) ? CALL_INPUT : CALL_SLEEP;
}

/* For a file with no inode of its own, by its name: "[timerfd]", "[signalfd]", "[eventfd]", "inotify"... */
WAIT_INLINE enum call_kind call_on_anonymous_file(const char *name)
{
	int is_timer = name[1] == 't' && name[2] == 'i' && name[3] == 'm';
	int is_signal = name[1] == 's' && name[2] == 'i' && name[3] == 'g';

	return is_timer || is_signal ? CALL_SLEEP : CALL_INPUT;
}

/* For any other, by its inode's mode and the flags that it was opened with. */
WAIT_INLINE enum call_kind call_on_file(unsigned mode, unsigned flags)
{
	enum {
		TYPE = 0170000,
		FIFO = 0010000,
		CHARACTER_DEVICE = 0020000,
		SOCKET = 0140000,
		DATA_SYNC = 010000
	};
	unsigned type = mode & TYPE;

	if (type == FIFO || type == CHARACTER_DEVICE || type == SOCKET)
		return CALL_INPUT;
	return flags & DATA_SYNC ? CALL_SYNC : CALL_OTHER;
}

/* `facts` has enum wait_fact bits. */
WAIT_INLINE enum wait_state wait_reason(unsigned facts, enum call_kind call)
{
	if (facts & FACT_STOPPED)
		return WAIT_SLEEP;
	if (facts & FACT_MEMSTALL)
		return WAIT_MEMORY;
	/* A file system's journal is waited for without in_iowait. */
	if (call == CALL_SYNC)
		return WAIT_DISK;
	/* A wait for input, a timer or the program's lock can be interrupted. One that cannot is the kernel's own. */
	if (facts & FACT_UNINTERRUPTIBLE) {
		if (facts & FACT_IOWAIT)
			return WAIT_DISK;
		/* vfork waits for its child in that state. */
		if (call == CALL_CLONE)
			return WAIT_SLEEP;
		return facts & FACT_UNSEEN ? WAIT_UNSURE : WAIT_OTHER;
	}
	if (call == CALL_LOCK)
		return WAIT_FUTEX;
	if (call == CALL_INPUT)
		return WAIT_INPUT;
	if (call == CALL_SLEEP || call == CALL_CLONE)
		return WAIT_SLEEP;
	return call == CALL_OTHER ? WAIT_OTHER : WAIT_UNSURE;
}
