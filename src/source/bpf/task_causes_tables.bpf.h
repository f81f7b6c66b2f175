// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The tables of task_causes.bpf.c, and how a part is added to. */
#pragma once

#include "source/bpf/task_causes.h"
#include "source/bpf/task_reasons.bpf.h"

#define LOGGED_SLICES 512 /* on each CPU; a power of two */
#define SUBTOTALS 8       /* a power of two */

const volatile struct task_causes_config causes SEC(".rodata.causes") = { 0 };
struct task_causes_shared causes_shared SEC(".data.causes") = { 0 };

/* It began when the one before it ended. */
struct logged_slice {
	__u64 until;
	struct task_identity task; /* its tid is 0 for the idle task */
};

/* A walk back through one CPU's log. */
struct log_walk {
	__u64 from, until;
	__u64 preempted_at; /* or 0 */
	__u64 left_ns;      /* that tasks can still be given */
	__u64 idle_ns;
	__u32 cpu, place, parts_left;
	struct task_causes_part subtotals[SUBTOTALS]; /* by tid, since tasks that alternate would each take a look-up */
};

/* What is too large for the stack, or for a function's arguments. */
struct workspace {
	struct task_causes_key key;
	__u32 side, weight;
	__u64 from, until; /* the part of the wait that is to be charged */
	__u64 woken_at;
	struct task_causes_wait wait;
	struct log_walk walk;
	__u64 dentry, mount;
	struct task_causes_description description;
};

struct causes_cpu {
	__u8 in_interrupt, in_timer;
	__u8 softirq;                /* its number plus one; or 0 */
	struct task_identity sender; /* of the packet that is being received */
	__u64 running;               /* since the last slice in the log */
	__u32 last;
	struct logged_slice log[LOGGED_SLICES];
	struct workspace work;
};

/* The loader sets the sizes. The entry after the last CPU's is its own. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct causes_cpu));
} causes_cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct task_causes_thread));
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct task_causes_key));
	__uint(value_size, sizeof(struct task_causes_part));
} causes_0 SEC(".maps"), causes_1 SEC(".maps");

/* Not const, which would put them beside the loader's config. */
static struct task_causes_thread no_thread;
static struct task_causes_part no_part;

static __always_inline struct causes_cpu *causes_cpu(__u32 cpu)
{
	return bpf_map_lookup_elem(&causes_cpus, &cpu);
}

/* `worker` is the CPU that runs the program, or for the loader the number of CPUs. */
static __always_inline struct workspace *workspace_of(__u32 worker)
{
	struct causes_cpu *own = causes_cpu(worker);

	return own ? &own->work : NULL;
}

static __always_inline struct task_causes_thread *find_or_add_thread(__u64 task)
{
	struct task_causes_thread *thread = bpf_map_lookup_elem(&threads, &task);

	if (thread)
		return thread;
	bpf_map_update_elem(&threads, &task, &no_thread, BPF_NOEXIST);
	return bpf_map_lookup_elem(&threads, &task);
}

/* With the workspace's key. */
static __always_inline struct task_causes_part *find_cause(struct workspace *work, __u32 kind, __u32 what, __u64 object,
                                                           __u32 bucket)
{
	void *table = work->side ? (void *)&causes_1 : (void *)&causes_0;
	struct task_causes_part *part;

	work->key.kind = kind;
	work->key.what = what;
	work->key.object = object;
	work->key.bucket = bucket;
	part = bpf_map_lookup_elem(table, &work->key);
	if (part)
		return part;
	bpf_map_update_elem(table, &work->key, &no_part, BPF_NOEXIST);
	part = bpf_map_lookup_elem(table, &work->key);
	if (!part)
		__sync_fetch_and_add(&causes_shared.lost_parts, 1);
	return part;
}

static __always_inline __u64 larger(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

static __always_inline __u64 time_between(__u64 from, __u64 until)
{
	return until > from ? until - from : 0;
}

static __always_inline void identify_running_task(struct task_identity *identity)
{
	__u64 ids = bpf_get_current_pid_tgid();

	identity->tid = ids;
	identity->pid = pid_of(ids);
	identity->name[0] = OWN_FIELD(__u64, config.offsets.name);
	identity->name[1] = OWN_FIELD(__u64, config.offsets.name + sizeof(__u64));
}
