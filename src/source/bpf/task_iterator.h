/* What task_iterator.bpf.c and its loader share. */
#pragma once

#include <linux/types.h>

/* Within task_struct. */
struct task_iterator_offsets {
	__u32 state, pid, tid;
};

struct task_iterator_entry {
	__u64 task; /* its address */
	__u32 pid, tid;
	__u64 state; /* 0: runnable */
};
