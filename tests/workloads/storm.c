/*
 * storm SECONDS PAIRS [PHASE_MS]: pairs of processes that pass a byte to and fro through pipes, as fast as they can.
 * In each turn one makes a call of getppid. With PHASE_MS it computes a little too, at the lab's rates of `memory`
 * and of `compute` in turn, and makes four calls in the latter. With SLEEP_MS in the environment, the first of each
 * pair sleeps so long after each 10 ms. With COUNT, each counts its own instructions in user mode on cpu_core.
 * With BATCH they have the policy SCHED_BATCH, so that neither preempts the other on waking.
 *
 * At the end there is a line of JSON for each, with what it knew of itself and the scheduler's times for its whole
 * life.
 */
#include "burn.h"
#include "rates.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MEMORY 1
#define COMPUTE 3
#define AWAKE_SECONDS 0.01

/* In memory that is shared with the parent. */
struct player {
	pid_t pid;
	long calls;
	unsigned long long instructions;
	double slept;
};

static int count_instructions(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
		                        .config = PERF_COUNT_HW_INSTRUCTIONS,
		                        .exclude_kernel = 1 };

	return getenv("COUNT") ? (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) : -1;
}

/* The times are read from its zombie, since to exit takes milliseconds in the lab. */
static void report(const struct player *player)
{
	unsigned long long run_ns, wait_ns;
	char path[64];
	siginfo_t end;

	snprintf(path, sizeof(path), "/proc/%d/schedstat", player->pid);
	if (waitid(P_PID, (id_t)player->pid, &end, WEXITED | WNOWAIT) || end.si_status)
		exit(1);

	FILE *schedstat = fopen(path, "r");

	if (!schedstat || fscanf(schedstat, "%llu %llu", &run_ns, &wait_ns) != 2)
		exit(1);
	fclose(schedstat);
	waitpid(player->pid, NULL, 0);
	printf("{\"pid\":%d,\"calls\":%ld,\"instructions\":%llu,\"run_ns\":%llu,\"wait_ns\":%llu,\"sleep_ns\":%.0f}\n",
	       player->pid, player->calls, player->instructions, run_ns, wait_ns, player->slept * 1e9);
}

static void play(struct player *own, int in, int out, int serves, double end, double phase_seconds)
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
	own->calls = calls;
	own->slept = slept;
	exit(counter >= 0 && read(counter, &own->instructions, sizeof(own->instructions)) < 0);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return fputs("usage: storm SECONDS PAIRS [PHASE_MS]\n", stderr), 2;

	double end = now() + atof(argv[1]), phase_seconds = argc > 3 ? atof(argv[3]) / 1000 : 0;
	int n_pairs = atoi(argv[2]);
	struct player(*players)[2] = mmap(NULL, (size_t)n_pairs * sizeof(*players), PROT_READ | PROT_WRITE,
	                                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (players == MAP_FAILED ||
	    (getenv("BATCH") && sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 })))
		return perror("storm"), 1;
	signal(SIGPIPE, SIG_IGN);
	for (int pair = 0; pair < n_pairs; pair++) {
		int pipes[2][2];

		if (pipe(pipes[0]) || pipe(pipes[1]))
			return perror("storm"), 1;
		for (int side = 0; side < 2; side++) {
			pid_t child = fork();

			if (child) {
				players[pair][side].pid = child;
				continue;
			}
			close(pipes[side][1]);
			close(pipes[!side][0]);
			play(&players[pair][side], pipes[side][0], pipes[!side][1], side, end, phase_seconds);
		}
		for (int i = 0; i < 4; i++)
			close(pipes[i / 2][i % 2]);
	}
	for (int i = 0; i < 2 * n_pairs; i++)
		report(&players[i / 2][i % 2]);
	return 0;
}
