// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Why a thread blocks: the facts for wait_state.h, from the kernel's own structures. */
#pragma once

#include "source/bpf/task_waits_tables.bpf.h"

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_NOLOAD 0x400 /* with TASK_UNINTERRUPTIBLE: an idle kernel thread */
#define ANON_INODE_FS_MAGIC 0x09041934

static __always_inline __u64 read_pointer(__u64 address)
{
	__u64 pointer = 0;

	bpf_probe_read_kernel(&pointer, sizeof(pointer), (const void *)address);
	return pointer;
}

static __always_inline __u32 has_bit(__u64 task, const volatile struct kernel_bit *bit)
{
	return read_word(task + bit->word) & bit->mask;
}

/* These stay set until the task runs again. */
static __always_inline __u32 find_stall_facts(__u64 task)
{
	__u32 facts = has_bit(task, &config.offsets.iowait) ? FACT_IOWAIT : 0;

	if (!config.offsets.memstall.mask)
		return facts | FACT_UNSEEN;
	return facts | (has_bit(task, &config.offsets.memstall) ? FACT_MEMSTALL : 0);
}

static __always_inline enum call_kind find_file_kind(const void *self, __u32 fd)
{
	const void *files = FIELD(void *, self, config.offsets.files);
	const void *table = FIELD(void *, files, config.offsets.file_table);
	__u64 file = read_pointer(FIELD(__u64, table, config.offsets.file_array) + sizeof(__u64) * fd);
	__u64 inode = read_pointer(file + config.offsets.file_inode);
	__u32 mode = (__u16)read_word(inode + config.offsets.inode_mode);
	char name[4] = { 0 };

	if (!inode)
		return CALL_UNKNOWN;
	if (call_on_file(mode, 0) == CALL_INPUT)
		return CALL_INPUT;
	if (read_word(read_pointer(inode + config.offsets.inode_superblock) + config.offsets.superblock_magic) !=
	    ANON_INODE_FS_MAGIC)
		return call_on_file(mode, read_word(file + config.offsets.file_flags));
	bpf_probe_read_kernel(name, sizeof(name),
	                      (const void *)read_pointer(read_pointer(file + config.offsets.file_dentry) +
	                                                 config.offsets.dentry_name));
	return call_on_anonymous_file(name);
}

/* The running task has its registers from user mode still, and they say in which call it is. */
static __always_inline enum call_kind find_call_kind(const void *self)
{
	const void *registers = (const void *)bpf_task_pt_regs((void *)self);
	__s32 call = FIELD(__s32, registers, config.offsets.syscall);
	__u32 first = FIELD(__u32, registers, config.offsets.first_argument);

	if (call < 0 || (FIELD(__u32, self, config.offsets.flags) & PF_NO_USER_MODE))
		return CALL_OTHER;
	if (call >= SYSCALLS_MAX || is_in_compat_call((__u64)self, (__u64)registers))
		return CALL_UNKNOWN;

	enum call_kind kind = call_with_arguments(config.call_kinds[call & (SYSCALLS_MAX - 1)], first,
	                                          FIELD(__u32, registers, config.offsets.second_argument));

	return kind == CALL_ON_FILE ? find_file_kind(self, first) : kind;
}

/*
 * For the running task, which is about to block in this state. A function of its own, so that the verifier walks it
 * once.
 */
GLOBAL_FUNCTION int find_reason(__u32 state)
{
	if (!config.finds_reasons)
		return WAIT_UNSURE;

	__u64 task = bpf_get_current_task();
	struct task_waits *known = bpf_map_lookup_elem(&waits, &task);
	const void *self = bpf_get_current_task_btf();
	__u32 facts = 0;

	if (!known)
		return WAIT_UNSURE;
	if ((state & TASK_STOPPED_OR_TRACED) || has_bit(task, &config.offsets.frozen))
		return wait_reason(FACT_STOPPED, CALL_OTHER);

	enum call_kind kind = find_call_kind(self);

	if (kind != CALL_RESTART)
		known->last_kind = kind;
	if ((state & TASK_UNINTERRUPTIBLE) && !(state & TASK_NOLOAD)) {
		facts = FACT_UNINTERRUPTIBLE | find_stall_facts(task);
		facts |= FIELD(__u32, self, config.offsets.flags) & PF_MEMALLOC ? FACT_MEMSTALL : 0;
	}
	return wait_reason(facts, known->last_kind);
}
