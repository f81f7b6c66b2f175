/* What task_runnable.bpf.c and its loader share. */
#pragma once

#include <linux/types.h>

/* Within task_struct. */
struct task_runnable_offsets {
	__u32 state, pid, tid;
};

struct task_runnable_ids {
	__u32 pid, tid;
};
