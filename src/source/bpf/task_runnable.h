/* What task_runnable.bpf.c and its loader share. */
#pragma once

#include <linux/types.h>

/* Within task_struct. */
struct task_runnable_offsets {
	__u32 state, tid;
};
