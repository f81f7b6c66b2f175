#include "symbol/blocked.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/uio.h>

#define PAGE_SIZE_LEAST 4096
#define COPY_SIZE 65536
#define PROLOGUE_SIZE 96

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
static size_t copy_stack(pid_t tid, uint64_t sp, unsigned char copy[COPY_SIZE])
{
	struct iovec pages[COPY_SIZE / PAGE_SIZE_LEAST + 1];
	size_t n = 0;

	for (uint64_t at = sp, size; at - sp < COPY_SIZE; at += size) {
		size = MIN(PAGE_SIZE_LEAST - at % PAGE_SIZE_LEAST, COPY_SIZE - (at - sp));
		pages[n++] = (struct iovec){ (void *)(uintptr_t)at, size }; /* NOLINT(performance-no-int-to-ptr) */
	}

	ssize_t got = process_vm_readv(tid, &(struct iovec){ copy, COPY_SIZE }, 1, pages, n, 0);

	return (size_t)MAX(got, 0);
}

static bool is_blocked(const struct proc_stat *stat)
{
	return !strchr("RZX", stat->state);
}

bool thread_is_blocked(pid_t pid, pid_t tid)
{
	struct proc_stat stat;

	return procfs_stat(pid, tid, &stat) == 0 && is_blocked(&stat);
}

#ifdef __x86_64__
struct prologue {
	uint32_t locals; /* by its first `sub $N,%rsp`; 0 if it has none */
	uint64_t pushes; /* at the most, of callee-saved registers before that */
};

/* The last byte of a push of rbx, rbp or r12 to r15. */
static bool may_be_push(uint8_t byte)
{
	return byte >= 0x53 && byte <= 0x57;
}

static struct prologue read_prologue(pid_t tid, uint64_t start, uint64_t size)
{
	struct iovec remote = { (void *)(uintptr_t)start,
		                MIN(size, PROLOGUE_SIZE) }; /* NOLINT(performance-no-int-to-ptr) */
	uint8_t code[PROLOGUE_SIZE];
	ssize_t got = process_vm_readv(tid, &(struct iovec){ code, sizeof(code) }, 1, &remote, 1, 0);
	struct prologue prologue = { 0 };

	for (ssize_t at = 0; at + 4 <= got; at++) {
		size_t width = code[at + 1] == 0x83 ? 1 : code[at + 1] == 0x81 ? 4 : 0;

		if (code[at] == 0x48 && width && code[at + 2] == 0xec && at + 3 + (ssize_t)width <= got) {
			memcpy(&prologue.locals, code + at + 3, width);
			return prologue;
		}
		prologue.pushes += may_be_push(code[at]);
	}
	return (struct prologue){ 0, SAVED_REGISTERS };
}

/*
 * /proc does not give the frame pointer, and no callee need have saved it. The frame that needs it is as large as its
 * prologue made it, unless it has grown since: so the answer is kept only if it leads to the thread's entry.
 */
static void recover_frame_pointer(struct stack *stack, struct resolver *resolver, pid_t pid, pid_t tid,
                                  const struct unwinder *unwinder)
{
	struct location last = stack->frames[stack->depth - 1];
	struct frame_rule rule = last.dso ? elf_file_rule(&last.dso->elf_file, last.address) : (struct frame_rule){ 0 };
	int32_t lowest = 0;

	if (!rule.has_frame_record || unwinder->registers[FRAME_POINTER])
		return;
	for (size_t i = 0; i < SAVED_REGISTERS; i++)
		lowest = MIN(lowest, rule.saved_at[i]);

	struct prologue prologue = read_prologue(tid, unwinder->pc - !unwinder->pc_is_exact - last.offset, last.offset);
	uint64_t saved = (uint64_t)((int64_t)rule.saved_at[SAVED_FRAME_POINTER] - lowest);
	/* gcc 16 stores some registers among the locals. The first push is of the frame pointer itself. */
	uint64_t pushed = prologue.pushes ? MIN(saved, (prologue.pushes - 1) * sizeof(uint64_t)) : saved;

	/* clang makes room for one word by a push, which is in no table. */
	for (uint64_t padding = 0; padding <= sizeof(uint64_t) && !stack->is_whole; padding += sizeof(uint64_t)) {
		struct stack whole = { stack->frames, stack->depth - 1, false };
		struct unwinder guess = *unwinder;

		guess.registers[FRAME_POINTER] = guess.registers[STACK_POINTER] + prologue.locals + pushed + padding;
		stack_unwind(&whole, resolver, pid, &guess);
		if (whole.is_whole)
			*stack = whole;
	}
}
#endif

size_t blocked_stack(struct resolver *resolver, pid_t pid, pid_t tid, struct location frames[STACK_DEPTH_MAX])
{
	struct stack stack = { frames, 1, false };
	unsigned char copy[COPY_SIZE];
	struct unwinder unwinder;
	struct proc_stat stat;
	char wchan[128];
	uint64_t sp, pc;

	if (procfs_stat(pid, tid, &stat) < 0 || !is_blocked(&stat))
		return 0;
	file_read(AT_FDCWD, wchan, sizeof(wchan), "/proc/%d/task/%d/wchan", pid, tid);
	frames[0] = (struct location){ .function = functions_add(&resolver->functions,
		                                                 *wchan && *wchan != '0' ? wchan : UNKNOWN_NAME,
		                                                 KERNEL_OBJECT) };
	if (SAMPLE_REGS_MASK && read_registers(pid, tid, &sp, &pc)) {
		unwind_start_at(&unwinder, sp, pc, copy, copy_stack(tid, sp, copy));
		stack_unwind(&stack, resolver, pid, &unwinder);
#ifdef __x86_64__
		if (!stack.is_whole)
			recover_frame_pointer(&stack, resolver, pid, tid, &unwinder);
#endif
	}
	return stack_finish(&stack, resolver);
}
