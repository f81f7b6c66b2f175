/* late_bpf MS: sleeps a moment, loads a BPF program named late_prog, and runs it for so much CPU time. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STEPS 2000

int main(int argc, char **argv)
{
	static struct bpf_insn program[STEPS + 2] = { { .code = BPF_LDX | BPF_MEM | BPF_W, .src_reg = 1 } };
	char packet[64] = { 0 };

	for (int i = 1; i <= STEPS; i++)
		program[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 12345 };
	program[STEPS + 1].code = BPF_JMP | BPF_EXIT;

	static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		                       .insn_cnt = STEPS + 2,
		                       .prog_name = "late_prog" },
			      run;

	load.insns = (uintptr_t)program;
	load.license = (uintptr_t) "MIT";
	usleep(50000);
	run.test.prog_fd = (uint32_t)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 1000;
	while (argc > 1 && (double)clock() < atof(argv[1]) * CLOCKS_PER_SEC / 1000)
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
			return perror("late_bpf"), 1;
	return 0;
}
