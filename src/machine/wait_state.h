/* What a thread is doing at one moment, and the rule that says why it is blocked. The BPF programs share this. */
#pragma once

#define SYSCALLS_MAX 512
#define PF_NO_USER_MODE 0x200010 /* PF_KTHREAD and PF_IO_WORKER, in a task's flags */

enum wait_state {
	WAIT_OTHER, /* blocked, for none of the next four reasons */
	WAIT_DISK,
	WAIT_FUTEX,
	WAIT_INPUT,
	WAIT_SLEEP,
	WAIT_UNSURE, /* blocked, and the reason cannot be told */
	WAIT_RUNQUEUE,
	WAIT_RUNNING,
	WAIT_UNREPORTED, /* the kernel left out a switch or a wake-up */
	WAIT_STATES,
};

/*
 * For a thread that is blocked in a system call which waits for `reason` as a rule. Those that wait for input or for
 * the program's lock can be interrupted, so a wait that cannot is for a lock of the kernel's.
 */
static inline __attribute__((always_inline)) enum wait_state wait_in_syscall(enum wait_state reason,
                                                                             int uninterruptible)
{
	return uninterruptible && (reason == WAIT_INPUT || reason == WAIT_FUTEX) ? WAIT_OTHER : reason;
}

/* Outside system calls it is in a page fault, unless its cgroup is frozen. */
static inline __attribute__((always_inline)) enum wait_state wait_outside_syscalls(int uninterruptible)
{
	return uninterruptible ? WAIT_DISK : WAIT_OTHER;
}
