/* The machine's threads and their states, by the kernel's task iterator: far cheaper than a file in /proc each. */
#pragma once

#include "base/mem.h"
#include "source/bpf/task_iterator.h"
#include "source/bpf/task_waits.h"

typedef VEC(struct task_iterator_entry) kernel_threads;

/* Returns whether the kernel let it. */
bool bpf_list_threads(const struct kernel_offsets *offsets, kernel_threads *threads);
