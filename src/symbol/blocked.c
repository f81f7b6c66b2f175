#include "symbol/blocked.h"

#include "base/file.h"
#include "sample/sample_config.h"
#include "symbol/unwind.h"

#include <fcntl.h>
#include <sys/uio.h>

#define PAGE_SIZE_LEAST 4096

/* /proc has only these two registers, as the last words of a line. */
static bool read_registers(pid_t pid, pid_t tid, uint64_t *sp, uint64_t *pc)
{
	char text[256];

	file_read(AT_FDCWD, text, sizeof(text), "/proc/%d/task/%d/syscall", pid, tid);

	char *last = strrchr(text, ' '), *before = last ? memrchr(text, ' ', (size_t)(last - text)) : NULL;

	*sp = before ? strtoull(before, NULL, 16) : 0;
	*pc = before ? strtoull(last, NULL, 16) : 0;
	return *pc != 0;
}

/* Page by page, since the stack may end before the copy does. */
static size_t copy_stack(pid_t tid, uint64_t sp, unsigned char copy[STACK_COPY_SIZE])
{
	struct iovec pages[STACK_COPY_SIZE / PAGE_SIZE_LEAST + 1];
	size_t n = 0;

	for (uint64_t at = sp, size; at - sp < STACK_COPY_SIZE; at += size) {
		size = MIN(PAGE_SIZE_LEAST - at % PAGE_SIZE_LEAST, STACK_COPY_SIZE - (at - sp));
		pages[n++] = (struct iovec){ (void *)(uintptr_t)at, size }; /* NOLINT(performance-no-int-to-ptr) */
	}

	ssize_t got = process_vm_readv(tid, &(struct iovec){ copy, STACK_COPY_SIZE }, 1, pages, n, 0);

	return (size_t)MAX(got, 0);
}

bool thread_is_blocked(pid_t pid, pid_t tid)
{
	struct proc_stat stat;

	return procfs_stat(pid, tid, &stat) == 0 && !strchr("RZX", stat.state);
}

size_t blocked_stack(struct resolver *resolver, pid_t pid, pid_t tid, struct location stack[STACK_DEPTH_MAX])
{
	unsigned char copy[STACK_COPY_SIZE];
	struct unwinder unwinder;
	char wchan[128];
	uint64_t sp, pc;

	if (!thread_is_blocked(pid, tid))
		return 0;
	file_read(AT_FDCWD, wchan, sizeof(wchan), "/proc/%d/task/%d/wchan", pid, tid);
	stack[0] = (struct location){ .function = functions_add(&resolver->functions,
		                                                *wchan && *wchan != '0' ? wchan : UNKNOWN_NAME,
		                                                KERNEL_OBJECT) };
	if (!read_registers(pid, tid, &sp, &pc) || !unwind_start_at(&unwinder, sp, pc, copy, copy_stack(tid, sp, copy)))
		return 1;
	return resolver_unwind(resolver, pid, &unwinder, stack, 1);
}
