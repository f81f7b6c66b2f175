/* This architecture's system calls: their names, what each waits for, and the one in which a thread is blocked. */
#pragma once

#include "machine/procfs.h"
#include "machine/wait_state.h"

#define SYSCALL_NAME_SIZE 24
#define SYSCALL_NONE (-1)
#define SYSCALL_UNKNOWN (-2)
#define SYSCALL_COMPAT 0x10000 /* added to the number of a 32-bit program's call, which has another meaning */

/* By number, from the kernel headers of the build; NULL for a gap. */
extern const char *const syscall_names[SYSCALLS_MAX];

void syscall_name(char name[SYSCALL_NAME_SIZE], int number);
/* By number: an enum wait_state. */
const uint8_t *syscall_reasons(void);

struct thread_wait {
	enum wait_state state; /* WAIT_RUNQUEUE also if it runs */
	int syscall;           /* a number, or one of the two above */
};

/* For a thread whose stat has just been read. Another user's system call takes root to see. */
struct thread_wait syscall_thread_wait(pid_t pid, pid_t tid, const struct proc_stat *stat);
