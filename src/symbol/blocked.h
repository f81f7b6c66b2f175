/* The stack of a thread that is blocked, and so gives no sample. */
#pragma once

#include "symbol/stack.h"

bool thread_is_blocked(pid_t pid, pid_t tid);

/*
 * Innermost first: the kernel function that it waits in, and as much of its own stack as the user may read. Returns
 * how many frames; 0 if it is not blocked.
 */
size_t blocked_stack(struct resolver *resolver, pid_t pid, pid_t tid, struct location frames[STACK_DEPTH_MAX]);
