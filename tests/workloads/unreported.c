/*
 * unreported
 *
 * Stages a context switch that the kernel does not report, for a grouptop that counts this process with BPF.
 * Each line of input is "PID ARRIVAL". It runs that grouptop's on_switch as if a stranger came on, calls getppid 5
 * times in the stranger's place, runs on_arrival if ARRIVAL is 1, calls getppid 70 times, and answers with a line.
 * Run it as a real-time task: any pass through the scheduler meanwhile is a real arrival, and ends the stranger's time.
 */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DESCRIPTORS 4096

/* A copy of the process's descriptor for a program. */
static int find_program(int pidfd, const char *name)
{
	for (int theirs = 0; theirs < DESCRIPTORS; theirs++) {
		int fd = (int)syscall(SYS_pidfd_getfd, pidfd, theirs, 0);
		struct bpf_prog_info info = { 0 };
		union bpf_attr request = { .info = { (uint32_t)fd, sizeof(info), (uintptr_t)&info } };

		if (fd < 0)
			continue;
		if (syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request.info)) == 0 &&
		    strcmp(info.name, name) == 0)
			return fd;
		close(fd);
	}
	fprintf(stderr, "unreported: no program %s\n", name);
	exit(1);
}

static void run(int program)
{
	uint64_t arguments[] = { 0, 0, 1 }; /* no task lies at address 1 */
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.test.prog_fd = (uint32_t)program;
	request.test.ctx_in = (uintptr_t)arguments;
	request.test.ctx_size_in = sizeof(arguments);
	if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &request, sizeof(request)) < 0) {
		perror("unreported");
		exit(1);
	}
}

static void call(int times)
{
	while (times--)
		syscall(SYS_getppid);
}

int main(void)
{
	char line[64], *rest;

	while (fgets(line, sizeof(line), stdin)) {
		int pidfd = (int)syscall(SYS_pidfd_open, strtol(line, &rest, 10), 0);
		int on_switch = find_program(pidfd, "on_switch"), on_arrival = find_program(pidfd, "on_arrival");
		long arrives = strtol(rest, NULL, 10);

		run(on_switch);
		call(5);
		if (arrives)
			run(on_arrival);
		call(70);
		puts("done");
		fflush(stdout);
	}
	return 0;
}
