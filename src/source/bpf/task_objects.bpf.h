// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What a thread blocks on, from the first argument of its system call. A wait keeps only a number for it. The object is
 * described there and then, since by the next reading it may be closed, and its process gone.
 */
#pragma once

#include "source/bpf/task_causes_tables.bpf.h"

#define PATH_DEPTH_MAX 48 /* folders and mounts */
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define FILE_TYPE 0170000
#define FILE_FIFO 0010000
#define FILE_SOCKET 0140000

#define FUTEX_COMMAND 0x7f
#define FUTEX_PRIVATE 0x80
#define FUTEX_WAITERS 0x80000000
#define FUTEX_CONTENDED 2
enum {
	FUTEX_WAIT = 0,
	FUTEX_LOCK_PI = 6,
	FUTEX_WAIT_BITSET = 9,
	FUTEX_LOCK_PI2 = 13,
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct task_causes_description));
} descriptions SEC(".maps");

/* A member of a task, which is far cheaper to read if that is the running one. */
#define TASK_FIELD(type, task, is_running, offset)                                                                     \
	((is_running) ? OWN_FIELD(type, offset) : (type)read_pointer((task) + (offset)))

static __always_inline __u64 mix(__u64 a, __u64 b)
{
	a *= 0x9e3779b97f4a7c15ULL;
	return (a ^ a >> 29) + b;
}

/* One step up from the workspace's dentry. Returns whether there is more. */
GLOBAL_FUNCTION int add_to_path(__u32 worker)
{
	struct workspace *work = workspace_of(worker);

	if (!work)
		return 0;

	struct task_causes_description *path = &work->description;
	__u64 dentry = work->dentry, mount = work->mount, length = path->length;

	if (dentry == read_pointer(mount + causes.offsets.mount_root)) {
		work->dentry = read_pointer(mount + causes.offsets.mount_point);
		work->mount = read_pointer(mount + causes.offsets.mount_parent);
		path->reaches_root = work->mount == mount;
		return !path->reaches_root;
	}
	if (length > TASK_CAUSES_PATH_MAX)
		return 1;

	long size = bpf_probe_read_kernel_str(path->text + length, TASK_CAUSES_NAME_SIZE,
	                                      (const void *)read_pointer(dentry + config.offsets.dentry_name));

	path->length += size > 0 ? size : 0;
	work->dentry = read_pointer(dentry + causes.offsets.dentry_parent);
	return work->dentry != dentry;
}

static __always_inline void describe_path(__u32 worker, struct workspace *work, __u64 file)
{
	work->dentry = read_pointer(file + config.offsets.file_dentry);
	work->mount = read_pointer(file + causes.offsets.file_mount) - causes.offsets.mount_public;
	for (int i = 0; i < PATH_DEPTH_MAX; i++)
		if (!add_to_path(worker))
			return;
	work->description.is_cut = 1;
}

/* The end that connected has no address of its own, and goes by its peer's. */
static __always_inline void describe_unix_socket(struct task_causes_description *socket, __u64 sock)
{
	__u64 address =
		read_pointer(sock + causes.offsets.unix_address)
			?: read_pointer(read_pointer(sock + causes.offsets.unix_peer) + causes.offsets.unix_address);
	__u64 length = read_word(address + causes.offsets.unix_address_length) - sizeof(__u16);

	if (length <= TASK_CAUSES_UNIX_PATH_SIZE &&
	    !bpf_probe_read_kernel(socket->text, length,
	                           (const void *)(address + causes.offsets.unix_address_name + sizeof(__u16))))
		socket->length = length;
}

static __always_inline void describe_socket(struct task_causes_description *socket, __u64 file)
{
	const volatile struct cause_offsets *offsets = &causes.offsets;
	__u64 sock = read_pointer(read_pointer(file + offsets->file_private) + offsets->socket_sock);

	socket->family = (__u16)read_word(sock + offsets->sock_family);
	socket->near.port = __builtin_bswap16(read_word(sock + offsets->sock_port));
	socket->far.port = read_word(sock + offsets->sock_peer_port);
	if (socket->family == AF_UNIX && offsets->unix_address) {
		describe_unix_socket(socket, sock);
	} else if (socket->family == AF_INET || socket->family == AF_INET6) {
		int is_6 = socket->family == AF_INET6;

		bpf_probe_read_kernel(socket->near.address, sizeof(socket->near.address),
		                      (const void *)(sock + (is_6 ? offsets->sock_address_6 : offsets->sock_address)));
		bpf_probe_read_kernel(
			socket->far.address, sizeof(socket->far.address),
			(const void *)(sock + (is_6 ? offsets->sock_peer_address_6 : offsets->sock_peer_address)));
	}
}

/* `source` is a file; or with a kind, the address of a futex. */
GLOBAL_FUNCTION int describe_object(__u32 worker, __u64 object, __u64 source, __u32 kind, __u32 pid)
{
	struct workspace *work = workspace_of(worker);

	if (!work || bpf_map_lookup_elem(&descriptions, &object))
		return 0;

	struct task_causes_description *description = &work->description;

	description->kind = kind;
	description->pid = pid;
	description->number = source;
	description->length = description->reaches_root = description->is_cut = 0;
	if (kind == OBJECT_NONE) {
		__u64 inode = read_pointer(source + config.offsets.file_inode);
		__u32 type = read_word(inode + config.offsets.inode_mode) & FILE_TYPE;

		description->number = read_pointer(inode + causes.offsets.inode_number);
		description->kind = type == FILE_SOCKET ? OBJECT_SOCKET : type == FILE_FIFO ? OBJECT_PIPE : OBJECT_FILE;
		if (type == FILE_SOCKET)
			describe_socket(description, source);
		else
			describe_path(worker, work, source);
	}
	bpf_map_update_elem(&descriptions, &object, description, BPF_ANY);
	__sync_fetch_and_add(&causes_shared.described, 1);
	return 0;
}

/* The least used descriptions are dropped, so each interval looks once more. */
static __always_inline void set_object(__u32 worker, struct task_causes_thread *thread, __u64 object, __u64 source,
                                       __u32 kind, __u32 pid)
{
	thread->wait.object = thread->object_of_call = object;
	if (thread->described == object && thread->described_reading == shared.reading)
		return;
	describe_object(worker, object, source, kind, pid);
	thread->described = object;
	thread->described_reading = shared.reading;
}

/* As glibc and most other libraries make the call. Others that wait for 2 or 3 may be locks with a timeout. */
static __always_inline enum object_kind kind_of_futex(__u32 operation, __u32 expected)
{
	__u32 command = operation & FUTEX_COMMAND;

	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
		return OBJECT_LOCK;
	if (command == FUTEX_WAIT)
		return expected == FUTEX_CONTENDED || (expected & FUTEX_WAITERS) ? OBJECT_LOCK : OBJECT_FUTEX;
	if (command != FUTEX_WAIT_BITSET || (expected & FUTEX_WAITERS) || (expected | 1) == (FUTEX_CONTENDED | 1))
		return OBJECT_FUTEX;
	return !expected || (operation & FUTEX_PRIVATE) ? OBJECT_CONDITION : OBJECT_FUTEX;
}

static __always_inline __u64 file_array_of(__u64 task, int is_running)
{
	if (is_running && !config.lacks_task_btf) {
		const void *files = FIELD(void *, bpf_get_current_task_btf(), config.offsets.files);

		return FIELD(__u64, FIELD(void *, files, config.offsets.file_table), config.offsets.file_array);
	}
	return read_pointer(read_pointer(read_pointer(task + config.offsets.files) + config.offsets.file_table) +
	                    config.offsets.file_array);
}

/* The address of an inode and its number may both be used again, but hardly for a file of the same name and folder. */
static __always_inline void find_file(__u32 worker, struct task_causes_thread *thread, __u64 file)
{
	__u64 dentry = read_pointer(file + config.offsets.file_dentry);
	__u64 number = read_pointer(read_pointer(file + config.offsets.file_inode) + causes.offsets.inode_number);

	if (dentry)
		set_object(worker, thread, mix(mix(dentry, number), read_pointer(dentry + causes.offsets.dentry_hash)),
		           file, OBJECT_NONE, 0);
}

static __always_inline void find_futex(__u32 worker, struct task_causes_thread *thread, __u64 task, int is_running,
                                       __u64 registers, __u64 address)
{
	enum object_kind kind = kind_of_futex(read_word(registers + config.offsets.second_argument),
	                                      read_word(registers + causes.offsets.third_argument));
	__u32 pid = TASK_FIELD(__u32, task, is_running, config.offsets.pid);
	__u64 memory = read_pointer(task + config.offsets.mm); /* as a number, which the verifier lets be mixed */

	/* The waiters of a condition variable take turns on two neighbouring words. */
	address &= kind == OBJECT_CONDITION ? ~7ULL : ~0ULL;
	set_object(worker, thread, mix(mix(mix(memory, pid), kind), address), address, kind, pid);
}

struct blocked_call {
	__u32 number;
	__u64 argument, registers;
};

static __always_inline struct blocked_call read_call(__u64 task, int is_running)
{
	__u64 registers = TASK_FIELD(__u64, task, is_running, causes.offsets.stack) + causes_shared.registers;

	if (is_running && causes.has_registers_helper) {
		const void *own = (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());

		return (struct blocked_call){ FIELD(__u32, own, config.offsets.syscall),
			                      FIELD(__u64, own, config.offsets.first_argument), registers };
	}
	return (struct blocked_call){ read_word(registers + config.offsets.syscall),
		                      read_pointer(registers + config.offsets.first_argument), registers };
}

/* For a task that is blocked, or about to be, in that state. One that is stopped has left its call for the while. */
static __always_inline void find_object(__u32 worker, struct task_causes_thread *thread, __u64 task, __u32 state,
                                        int is_running)
{
	const volatile struct kernel_bit *frozen = &config.offsets.frozen;

	thread->wait.object = 0;
	if ((state & TASK_STOPPED_OR_TRACED) || (TASK_FIELD(__u32, task, is_running, frozen->word) & frozen->mask))
		return;

	struct blocked_call call = read_call(task, is_running);
	__u64 registers = call.registers, argument = call.argument;
	__u32 target = call.number < SYSCALLS_MAX ? causes.call_targets[call.number & (SYSCALLS_MAX - 1)] : TARGET_NONE;
	__u32 descriptor = argument;
	__u32 compat = config.offsets.compat_is_in_task
	                       ? TASK_FIELD(__u32, task, is_running, config.offsets.compat.word)
	                       : read_word(registers + config.offsets.compat.word);

	if (!causes_shared.registers || (compat & config.offsets.compat.mask) ||
	    (TASK_FIELD(__u32, task, is_running, config.offsets.flags) & PF_NO_USER_MODE))
		target = TARGET_NONE;
	if (target == TARGET_AS_BEFORE) {
		thread->wait.object = thread->object_of_call;
		return;
	}
	thread->object_of_call = 0;
	thread->wait.target = target;
	if (target == TARGET_NONE)
		return;
	if (target == TARGET_FUTEX) {
		find_futex(worker, thread, task, is_running, registers, argument);
		return;
	}
	if (target == TARGET_POLL_LIST &&
	    (!is_running || read_word(registers + config.offsets.second_argument) != 1 ||
	     bpf_probe_read_user(&descriptor, sizeof(descriptor), (const void *)argument)))
		return;
	if ((__s32)descriptor >= 0)
		find_file(worker, thread, read_pointer(file_array_of(task, is_running) + sizeof(__u64) * descriptor));
}
