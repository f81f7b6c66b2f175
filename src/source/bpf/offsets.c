#include "source/bpf/offsets.h"

#include "base/file.h"
#include "frame/task_stats.h"
#include "machine/btf.h"
#include "machine/kernel.h"
#include "machine/syscalls.h"

#include <fcntl.h>

#define X86_TS_COMPAT 0x2
#define ARM64_PSR_MODE32 0x10

static bool find(struct btf_file *btf, const char *structure, const char *member, __u32 *offset)
{
	int64_t bits = btf_file_offset(btf, structure, member);

	*offset = bits < 0 ? 0 : (__u32)(bits / 8);
	return bits >= 0;
}

/* Two words that are read at once. */
static bool find_pair(struct btf_file *btf, const char *structure, const char *first, const char *second, __u32 *offset)
{
	__u32 next;

	return find(btf, structure, first, offset) && find(btf, structure, second, &next) &&
	       next == *offset + sizeof(__u64);
}

static bool find_bit(struct btf_file *btf, const char *member, struct kernel_bit *bit)
{
	int64_t bits = btf_file_offset(btf, "task_struct", member);

	*bit = bits < 0 ? (struct kernel_bit){ 0 } : (struct kernel_bit){ (__u32)(bits / 32 * 4), 1U << (bits & 31) };
	return bits >= 0;
}

static bool find_task(struct btf_file *btf, struct kernel_offsets *offsets)
{
	/* `state` became `__state` in Linux 5.14. */
	return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ &&
	       (find(btf, "task_struct", "__state", &offsets->state) ||
	        find(btf, "task_struct", "state", &offsets->state)) &&
	       find(btf, "task_struct", "pid", &offsets->tid) && find(btf, "task_struct", "tgid", &offsets->pid) &&
	       find(btf, "task_struct", "flags", &offsets->flags) && find(btf, "task_struct", "comm", &offsets->name) &&
	       find(btf, "task_struct", "mm", &offsets->mm);
}

static bool find_registers(struct btf_file *btf, struct kernel_offsets *offsets)
{
	if (find(btf, "pt_regs", "orig_ax", &offsets->syscall)) {
		offsets->compat.mask = X86_TS_COMPAT;
		offsets->compat_is_in_task = true;
		return find(btf, "task_struct", "thread_info.status", &offsets->compat.word) &&
		       find(btf, "pt_regs", "di", &offsets->first_argument) &&
		       find(btf, "pt_regs", "si", &offsets->second_argument);
	}
	offsets->compat.mask = ARM64_PSR_MODE32;
	/* x0 comes first, and is kept apart since it takes the result. */
	offsets->second_argument = sizeof(__u64);
	return find(btf, "pt_regs", "syscallno", &offsets->syscall) &&
	       find(btf, "pt_regs", "orig_x0", &offsets->first_argument) &&
	       find(btf, "pt_regs", "pstate", &offsets->compat.word);
}

/* All that task_reasons.bpf.h reads, but the registers. */
static bool find_facts(struct btf_file *btf, struct kernel_offsets *offsets)
{
	find_bit(btf, "frozen", &offsets->frozen);
	/* A kernel that was booted with psi=0 has the bit, and never sets it. */
	if (file_read(AT_FDCWD, (char[8]){ 0 }, 8, "/proc/pressure/memory") > 0)
		find_bit(btf, "in_memstall", &offsets->memstall);
	return find_bit(btf, "in_iowait", &offsets->iowait) && find(btf, "task_struct", "files", &offsets->files) &&
	       find(btf, "files_struct", "fdt", &offsets->file_table) &&
	       find(btf, "fdtable", "fd", &offsets->file_array) && find(btf, "file", "f_inode", &offsets->file_inode) &&
	       find(btf, "file", "f_flags", &offsets->file_flags) &&
	       find(btf, "file", "f_path.dentry", &offsets->file_dentry) &&
	       find(btf, "dentry", "d_name.name", &offsets->dentry_name) &&
	       find(btf, "inode", "i_mode", &offsets->inode_mode) &&
	       find(btf, "inode", "i_sb", &offsets->inode_superblock) &&
	       find(btf, "super_block", "s_magic", &offsets->superblock_magic);
}

unsigned bpf_offsets_configure(struct task_counts_config *config, unsigned wanted, bool with_arguments)
{
	struct btf_file *btf = wanted || with_arguments ? btf_file_open(BTF_OF_KERNEL) : NULL;
	struct kernel_offsets *offsets = &config->offsets;

	if (!btf || !find_task(btf, offsets)) {
		btf_file_close(btf);
		return 0;
	}
	if ((wanted & MEMBERS_OF_MODES) && !find_pair(btf, "task_struct", "utime", "stime", &offsets->cpu_times))
		wanted &= ~MEMBERS_OF_MODES;
	if ((wanted & MEMBERS_OF_IO) &&
	    !find_pair(btf, "task_struct", "ioac.read_bytes", "ioac.write_bytes", &offsets->io_bytes))
		wanted &= ~MEMBERS_OF_IO;
	if ((wanted & (MEMBERS_OF_REASONS | MEMBERS_OF_SYSCALLS)) && !find_registers(btf, offsets))
		wanted &= ~(MEMBERS_OF_REASONS | MEMBERS_OF_SYSCALLS);
	if ((wanted & MEMBERS_OF_REASONS) && !find_facts(btf, offsets))
		wanted &= ~MEMBERS_OF_REASONS;
	config->copies_arguments =
		with_arguments && find_pair(btf, "mm_struct", "arg_start", "arg_end", &offsets->arguments);
	if (with_arguments && find(btf, "task_struct", "cred", &offsets->credentials))
		find(btf, "cred", "euid", &offsets->effective_uid);
	config->lacks_task_btf = !kernel_is_at_least("5.11");
	config->reads_cpu_times = wanted & MEMBERS_OF_MODES;
	config->reads_io = wanted & MEMBERS_OF_IO;
	config->follows_waits = wanted & MEMBERS_OF_THREAD_STATES;
	config->finds_reasons = wanted & MEMBERS_OF_REASONS;
	config->follows_syscalls = wanted & MEMBERS_OF_SYSCALLS;
	if (config->follows_waits)
		offsets->task_iterator = btf_file_function(btf, "bpf_iter_task");
	if (config->follows_waits && config->max_overhead &&
	    find(btf, "task_struct", "se.sum_exec_runtime", &offsets->run_time) &&
	    (!kernel_migrations_spoil_run_delay() ||
	     find(btf, "task_struct", "se.nr_migrations", &offsets->migrations)))
		find(btf, "task_struct", "sched_info.run_delay", &offsets->run_delay);
	if (config->follows_syscalls && config->has_copies)
		find(btf, "task_struct", "migration_disabled", &offsets->migration_disabled);
	if (config->finds_reasons)
		memcpy(config->call_kinds, syscall_kinds(), sizeof(config->call_kinds));
	btf_file_close(btf);
	return wanted;
}

/* The first is exact, and the last goes at the pace of the CPU's frequency. */
static bool find_throttling(struct btf_file *btf, struct cause_offsets *offsets)
{
	return find(btf, "cfs_rq", "throttle_count", &offsets->throttle_count) &&
	       (find(btf, "cfs_rq", "throttled_clock_self_time", &offsets->throttled_time) ||
	        find(btf, "cfs_rq", "throttled_clock_task_time", &offsets->throttled_time) ||
	        find(btf, "cfs_rq", "throttled_clock_pelt_time", &offsets->throttled_time)) &&
	       find(btf, "task_struct", "se.cfs_rq", &offsets->cfs_rq);
}

static bool find_paths(struct btf_file *btf, struct cause_offsets *offsets)
{
	return find(btf, "file", "f_path.mnt", &offsets->file_mount) &&
	       find(btf, "inode", "i_ino", &offsets->inode_number) &&
	       find(btf, "dentry", "d_parent", &offsets->dentry_parent) &&
	       find(btf, "dentry", "d_name.hash_len", &offsets->dentry_hash) &&
	       find(btf, "mount", "mnt", &offsets->mount_public) &&
	       find(btf, "mount", "mnt_parent", &offsets->mount_parent) &&
	       find(btf, "mount", "mnt_mountpoint", &offsets->mount_point) &&
	       find(btf, "mount", "mnt.mnt_root", &offsets->mount_root);
}

static bool find_sockets(struct btf_file *btf, struct cause_offsets *offsets)
{
	find(btf, "sock_common", "skc_v6_rcv_saddr", &offsets->sock_address_6);
	find(btf, "sock_common", "skc_v6_daddr", &offsets->sock_peer_address_6);
	if (find(btf, "unix_address", "len", &offsets->unix_address_length) &&
	    find(btf, "unix_address", "name", &offsets->unix_address_name) &&
	    find(btf, "unix_sock", "peer", &offsets->unix_peer))
		find(btf, "unix_sock", "addr", &offsets->unix_address);
	return find(btf, "file", "private_data", &offsets->file_private) &&
	       find(btf, "socket", "sk", &offsets->socket_sock) &&
	       find(btf, "sock_common", "skc_family", &offsets->sock_family) &&
	       find(btf, "sock_common", "skc_num", &offsets->sock_port) &&
	       find(btf, "sock_common", "skc_dport", &offsets->sock_peer_port) &&
	       find(btf, "sock_common", "skc_rcv_saddr", &offsets->sock_address) &&
	       find(btf, "sock_common", "skc_daddr", &offsets->sock_peer_address);
}

bool bpf_offsets_configure_causes(struct task_causes_config *causes, struct kernel_offsets *offsets)
{
	struct btf_file *btf = btf_file_open(BTF_OF_KERNEL);
	struct cause_offsets *own = &causes->offsets;
	bool can_run = btf && find(btf, "task_struct", "wake_cpu", &own->wake_cpu);

	if (can_run)
		find_throttling(btf, own);
	causes->finds_objects = can_run && causes->follows_wakers && find_facts(btf, offsets) &&
	                        find_registers(btf, offsets) && find(btf, "task_struct", "stack", &own->stack) &&
	                        find_paths(btf, own) && find_sockets(btf, own);
	if (causes->finds_objects && !find(btf, "pt_regs", "dx", &own->third_argument))
		own->third_argument = 2 * sizeof(__u64);
	causes->has_registers_helper = kernel_is_at_least("5.15");
	memcpy(causes->call_targets, syscall_targets(), sizeof(causes->call_targets));
	btf_file_close(btf);
	return can_run;
}
