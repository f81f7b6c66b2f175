#include "source/bpf_offsets.h"

#include "frame/task_stats.h"
#include "machine/btf.h"
#include "machine/syscalls.h"

#define X86_USER32_CS 0x23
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

static bool find_task(struct btf_file *btf, struct kernel_offsets *offsets)
{
	int64_t iowait = btf_file_offset(btf, "task_struct", "in_iowait");

	offsets->iowait = (__u32)(iowait / 32 * 4);
	offsets->iowait_mask = 1U << (iowait & 31);
	/* `state` became `__state` in Linux 5.14. */
	return iowait >= 0 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ &&
	       (find(btf, "task_struct", "__state", &offsets->state) ||
	        find(btf, "task_struct", "state", &offsets->state)) &&
	       find(btf, "task_struct", "pid", &offsets->tid) && find(btf, "task_struct", "tgid", &offsets->pid) &&
	       find(btf, "task_struct", "flags", &offsets->flags) && find(btf, "task_struct", "comm", &offsets->name) &&
	       find(btf, "task_struct", "mm", &offsets->mm);
}

static bool find_registers(struct btf_file *btf, struct kernel_offsets *offsets)
{
	if (find(btf, "pt_regs", "orig_ax", &offsets->syscall)) {
		offsets->compat_mask = UINT16_MAX;
		offsets->compat_mode = X86_USER32_CS;
		return find(btf, "pt_regs", "cs", &offsets->mode);
	}
	offsets->compat_mask = offsets->compat_mode = ARM64_PSR_MODE32;
	return find(btf, "pt_regs", "syscallno", &offsets->syscall) && find(btf, "pt_regs", "pstate", &offsets->mode);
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
	config->copies_arguments =
		with_arguments && find_pair(btf, "mm_struct", "arg_start", "arg_end", &offsets->arguments);
	config->reads_cpu_times = wanted & MEMBERS_OF_MODES;
	config->reads_io = wanted & MEMBERS_OF_IO;
	config->follows_waits = wanted & (MEMBERS_OF_WAITS | MEMBERS_OF_SYSCALLS);
	config->finds_reasons = wanted & MEMBERS_OF_REASONS;
	config->follows_syscalls = wanted & MEMBERS_OF_SYSCALLS;
	if (config->follows_waits)
		offsets->task_iterator = btf_file_function(btf, "bpf_iter_task");
	if (config->follows_syscalls && config->has_copies)
		find(btf, "task_struct", "migration_disabled", &offsets->migration_disabled);
	if (config->finds_reasons)
		memcpy(config->reasons, syscall_reasons(), sizeof(config->reasons));
	btf_file_close(btf);
	return wanted;
}
