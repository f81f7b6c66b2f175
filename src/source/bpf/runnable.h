/* Which of the machine's threads are runnable, by the kernel's task iterator: far cheaper than a file in /proc each. */
#pragma once

#include "scope/tasks.h"
#include "source/bpf/task_waits.h"

/* Adds their ids. Returns whether the kernel let it. */
bool bpf_list_runnable(const struct kernel_offsets *offsets, scope_threads *threads);
