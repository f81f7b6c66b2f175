// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A task iterator that writes the ids of each thread that is runnable. */
#include "source/bpf/task_runnable.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define TASK_RUNNING 0

/* The kernel's bpf_iter__task, and the start of its bpf_iter_meta. */
struct iteration {
	struct {
		struct seq_file *output;
	} * meta;
	const char *task; /* NULL after the last */
};

/* The program's only variable: runnable.c relies on that. */
const volatile struct task_runnable_offsets offsets = { 0 };

static __always_inline __u32 read_field(__u64 task, __u32 offset)
{
	__u32 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), (const char *)task + offset);
	return value;
}

SEC("iter/task")
int list_runnable(struct iteration *iteration)
{
	const char *task = iteration->task;

	if (!task)
		return 0;

	/* The verifier lets no variable be added to the kernel's pointer, but it does to a copy made as a number. */
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), &task);
	if (read_field(address, offsets.state) != TASK_RUNNING)
		return 0;

	struct task_runnable_ids ids = { read_field(address, offsets.pid), read_field(address, offsets.tid) };

	bpf_seq_write(iteration->meta->output, &ids, sizeof(ids));
	return 0;
}
