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
	config->follows_waits = wanted & (MEMBERS_OF_WAITS | MEMBERS_OF_SYSCALLS);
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
