// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A task iterator that writes the ids and the state of each thread. */
#include "source/bpf/task_iterator.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* The kernel's bpf_iter__task, and the start of its bpf_iter_meta. */
struct iteration {
	struct {
		struct seq_file *output;
	} * meta;
	const char *task; /* NULL after the last */
};

/* The program's only variable: thread_list.c relies on that. */
const volatile struct task_iterator_offsets offsets = { 0 };

static __always_inline __u32 read_field(__u64 task, __u32 offset)
{
	__u32 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), (const char *)task + offset);
	return value;
}

SEC("iter/task")
int list_threads(struct iteration *iteration)
{
	const char *task = iteration->task;

	if (!task)
		return 0;

	/* The verifier lets no variable be added to the kernel's pointer, but it does to a copy made as a number. */
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), &task);

	struct task_iterator_entry entry = { address, read_field(address, offsets.pid),
		                             read_field(address, offsets.tid), read_field(address, offsets.state) };

	bpf_seq_write(iteration->meta->output, &entry, sizeof(entry));
	return 0;
}
