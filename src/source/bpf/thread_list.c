#include "source/bpf/thread_list.h"

#if HAVE_BPF

#include "base/builtin.h"
#include "base/file.h"
#include "machine/privilege.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#define THREADS_PER_READ 1024

/* The map that holds the program's variable. */
static int store_offsets(const struct kernel_offsets *kernel)
{
	const struct task_iterator_offsets offsets = { kernel->state, kernel->pid, kernel->tid };
	int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "offsets", sizeof(__u32), sizeof(offsets), 1, NULL);

	if (map >= 0 && bpf_map_update_elem(map, &(__u32){ 0 }, &offsets, BPF_ANY) < 0)
		file_close(&map);
	return map;
}

/*
 * libbpf would parse all the kernel's BTF to load an iterator, which takes longer than it saves. So it is linked here.
 */
static int load_program(const struct bpf_program *program, int map, __u32 iterator_id)
{
	size_t n = bpf_program__insn_cnt(program);
	struct bpf_insn *code = memcpy(mem_alloc(n, sizeof(*code)), bpf_program__insns(program), n * sizeof(*code));
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_ITER, .attach_btf_id = iterator_id);

	/* Each 64-bit constant is the address of the variable. */
	for (struct bpf_insn *instruction = code; instruction < code + n; instruction++) {
		if (instruction->code == (BPF_LD | BPF_IMM | BPF_DW)) {
			instruction->src_reg = BPF_PSEUDO_MAP_VALUE;
			instruction->imm = map;
		}
	}

	int fd = bpf_prog_load(BPF_PROG_TYPE_TRACING, bpf_program__name(program), "Dual MIT/GPL", code, n, &options);

	free(code);
	return fd;
}

static int load_iterator(const struct kernel_offsets *offsets)
{
	const struct builtin *file = builtin_find("bpf/task_iterator.bpf.o");
	struct bpf_object *object = bpf_object__open_mem(file->data, file->size, NULL);
	int map = object ? store_offsets(offsets) : -1;
	int program = map < 0 ? -1 : load_program(bpf_object__next_program(object, NULL), map, offsets->task_iterator);

	file_close(&map);
	bpf_object__close(object);
	return program;
}

bool bpf_list_threads(const struct kernel_offsets *offsets, kernel_threads *threads)
{
	struct task_iterator_entry batch[THREADS_PER_READ];
	ssize_t length;

	privilege_raise();

	int program = load_iterator(offsets), link = bpf_link_create(program, 0, BPF_TRACE_ITER, NULL);
	int iterator = bpf_iter_create(link);

	privilege_lower();
	while ((length = read(iterator, batch, sizeof(batch))) > 0)
		for (size_t i = 0; i < (size_t)length / sizeof(*batch); i++)
			*vec_push(threads) = batch[i];
	file_close(&iterator);
	file_close(&link);
	file_close(&program);
	return length == 0;
}

#endif
