#include "source/bpf_runnable.h"

#if HAVE_BPF

#include "base/file.h"
#include "machine/privilege.h"

#include <bpf/bpf.h>
#include <unistd.h>

#define LOAD(size, to, from, offset) ((struct bpf_insn){ BPF_LDX | BPF_MEM | (size), to, from, (__s16)(offset), 0 })
#define SKIP_IF(test, reg, count) ((struct bpf_insn){ BPF_JMP | (test) | BPF_K, reg, 0, count, 0 })
#define WITH_NUMBER(operation, to, number) ((struct bpf_insn){ BPF_ALU64 | (operation) | BPF_K, to, 0, 0, number })

/* Not in the object with the others, since libbpf would parse all the kernel's BTF to load it. */
static int load_iterator(const struct kernel_offsets *offsets)
{
	const struct bpf_insn program[] = {
		LOAD(BPF_DW, BPF_REG_2, BPF_REG_1, 8), /* the task, or at the end none */
		SKIP_IF(BPF_JEQ, BPF_REG_2, 10),
		LOAD(BPF_W, BPF_REG_3, BPF_REG_2, offsets->state),
		SKIP_IF(BPF_JNE, BPF_REG_3, 8),
		LOAD(BPF_W, BPF_REG_3, BPF_REG_2, offsets->tid),
		{ BPF_STX | BPF_MEM | BPF_W, BPF_REG_10, BPF_REG_3, -8, 0 },
		LOAD(BPF_DW, BPF_REG_1, BPF_REG_1, 0), /* meta */
		LOAD(BPF_DW, BPF_REG_1, BPF_REG_1, 0), /* its seq */
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_10, 0, 0 },
		WITH_NUMBER(BPF_ADD, BPF_REG_2, -8),
		WITH_NUMBER(BPF_MOV, BPF_REG_3, sizeof(pid_t)),
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_seq_write },
		WITH_NUMBER(BPF_MOV, BPF_REG_0, 0),
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_ITER,
	            .attach_btf_id = offsets->task_iterator);

	return bpf_prog_load(BPF_PROG_TYPE_TRACING, "list_runnable", "Dual MIT/GPL", program, ARRAY_SIZE(program),
	                     &options);
}

bool bpf_list_runnable(const struct kernel_offsets *offsets, struct index *tids)
{
	pid_t batch[1024];
	ssize_t length;

	privilege_raise();

	int program = load_iterator(offsets), link = bpf_link_create(program, 0, BPF_TRACE_ITER, NULL);
	int iterator = bpf_iter_create(link);

	privilege_lower();
	while ((length = read(iterator, batch, sizeof(batch))) > 0)
		for (size_t i = 0; i < (size_t)length / sizeof(pid_t); i++)
			index_add(tids, &batch[i], sizeof(pid_t), 0);
	file_close(&iterator);
	file_close(&link);
	file_close(&program);
	return length == 0;
}

#endif
