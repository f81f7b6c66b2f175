/* Goes through one of the BPF programs' tables, a batch at a time. */
#pragma once

#include "base/mem.h"
#include "source/bpf/task_causes.h"
#include "source/bpf/task_counts.h"

struct bpf_map;

/* Zeroed but for the first two, it is at the start. It must be taken to its end. */
struct walk {
	const struct bpf_map *map;
	bool empties;
	union {
		__u64 task, object;
		struct task_counts_key sum; /* it may be stored short */
		struct task_counts_process process;
		struct task_waits_key exit;
		struct task_waits_call_key call;
		struct task_causes_key cause;
	} key;
	__u64 place;
	__u32 at, count;
	bool has_ended;
	char *keys, *values;
};

/* The next value, with its key in the walk; or NULL. */
void *walk_on(struct walk *walk);
