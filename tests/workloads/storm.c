/*
 * storm SECONDS PAIRS [PHASE_MS]: pairs of processes that pass a byte to and fro through pipes, as fast as they can.
 * In each turn one makes a call of getppid. With PHASE_MS it computes a little too, at the lab's rates of `memory`
 * and of `compute` in turn, and makes four calls in the latter. With SLEEP_MS in the environment, the first of each
 * pair sleeps so long after each 10 ms. With COUNT, each counts its own instructions in user mode on cpu_core.
 *
 * At its end each prints a line of JSON with what it knows of itself.
 */
#include "burn.h"
#include "rates.h"

#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MEMORY 1
#define COMPUTE 3
#define AWAKE_SECONDS 0.01

static int count_instructions(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
		                        .config = PERF_COUNT_HW_INSTRUCTIONS,
		                        .exclude_kernel = 1 };

	return getenv("COUNT") ? (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) : -1;
}

static void report(long calls, int counter, double slept)
{
	unsigned long long instructions = 0, run_ns = 0, wait_ns = 0;
	FILE *schedstat = fopen("/proc/self/schedstat", "r");

	if (!schedstat || fscanf(schedstat, "%llu %llu", &run_ns, &wait_ns) != 2 ||
	    (counter >= 0 && read(counter, &instructions, sizeof(instructions)) < 0))
		exit(1);
	printf("{\"pid\":%d,\"calls\":%ld,\"instructions\":%llu,\"run_ns\":%llu,\"wait_ns\":%llu,\"sleep_ns\":%.0f}\n",
	       getpid(), calls, instructions, run_ns, wait_ns, slept * 1e9);
	exit(0);
}

static void play(int in, int out, int serves, double end, double phase_seconds)
{
	int counter = count_instructions(), rates = 0;
	double sleep_ms = serves ? atof(getenv("SLEEP_MS") ?: "0") : 0, woke = now(), slept = 0, at;
	long calls = 0;
	char byte = 0;

	while ((at = now()) < end && (serves || read(in, &byte, 1) == 1)) {
		int wanted = !phase_seconds ? 0 : (long)(at / phase_seconds) % 2 ? COMPUTE : MEMORY;

		if (wanted != rates)
			choose_rates(rates = wanted);
		if (phase_seconds)
			burn(300);
		for (int i = 0; i < (rates == COMPUTE ? 4 : 1); i++, calls++)
			syscall(SYS_getppid);
		if (sleep_ms && at > woke + AWAKE_SECONDS) {
			usleep((useconds_t)(sleep_ms * 1000));
			woke = now();
			slept += woke - at;
		}
		if (write(out, &byte, 1) != 1 || (serves && read(in, &byte, 1) != 1))
			break;
	}
	report(calls, counter, slept);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return fputs("usage: storm SECONDS PAIRS [PHASE_MS]\n", stderr), 2;

	double end = now() + atof(argv[1]), phase_seconds = argc > 3 ? atof(argv[3]) / 1000 : 0;

	signal(SIGPIPE, SIG_IGN);
	for (int pair = 0; pair < atoi(argv[2]); pair++) {
		int pipes[2][2];

		if (pipe(pipes[0]) || pipe(pipes[1]))
			return perror("storm"), 1;
		for (int side = 0; side < 2; side++) {
			if (fork())
				continue;
			close(pipes[side][1]);
			close(pipes[!side][0]);
			play(pipes[side][0], pipes[!side][1], side, end, phase_seconds);
		}
		for (int i = 0; i < 4; i++)
			close(pipes[i / 2][i % 2]);
	}
	while (wait(NULL) > 0)
		;
	return 0;
}
