/*
 * work SECONDS WORKLOAD[@CPU][:MS]...: spins as each workload in turn, MS milliseconds at a time (100).
 * With ALIGN_MS in the environment, the first turn counts from the last multiple of that on the monotonic clock.
 * With NAP_US, it sleeps for a moment after each so many microseconds.
 * On the lab's real-driver machines a thread's GS base picks the rates at which its events count.
 */
#include "burn.h"
#include "rates.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static double nap_every;

static void nap_if_due(void)
{
	static double due;

	if (now() < due)
		return;
	usleep(1);
	due = now() + nap_every;
}

#define WORKLOAD(name, number)                                                                                         \
	__attribute__((noinline)) static void name(double until)                                                       \
	{                                                                                                              \
		choose_rates(number);                                                                                  \
		while (now() < until) {                                                                                \
			burn(6000);                                                                                    \
			if (nap_every)                                                                                 \
				nap_if_due();                                                                          \
		}                                                                                                      \
	}
WORKLOAD(plain, 0)
WORKLOAD(memory, 1)
WORKLOAD(branchy, 2)
WORKLOAD(compute, 3)
WORKLOAD(exact, 4)
WORKLOAD(divide, 5)
WORKLOAD(sprawl, 6)

static const struct {
	const char *name;
	void (*spin)(double until);
} workloads[] = { { "plain", plain }, { "memory", memory }, { "branchy", branchy }, { "compute", compute },
	          { "exact", exact }, { "divide", divide }, { "sprawl", sprawl } };

static int move_to(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return fputs("usage: work SECONDS plain|memory|branchy|compute|exact|divide|sprawl[@CPU][:MS]...\n",
		             stderr),
		       2;
	double at = now(), end = at + atof(argv[1]);

	nap_every = atof(getenv("NAP_US") ?: "0") / 1e6;
	if (getenv("ALIGN_MS")) {
		double grid = atof(getenv("ALIGN_MS")) / 1000;

		at = (double)(long)(at / grid) * grid;
	}
	/* The turns may add up to a rounding error less than the whole, which must not begin another. */
	for (int turn = 0; at < end - 1e-6; turn++) {
		const char *word = argv[2 + turn % (argc - 2)], *colon = strchr(word, ':');
		size_t i = 0;

		while (strncmp(word, workloads[i].name, strlen(workloads[i].name)) != 0)
			if (++i == sizeof(workloads) / sizeof(*workloads))
				return fprintf(stderr, "work: no workload %s\n", word), 2;
		if (strchr(word, '@') && move_to(atoi(strchr(word, '@') + 1)))
			return perror("work"), 1;
		at += (colon ? atof(colon + 1) : 100) / 1000;
		workloads[i].spin(at < end ? at : end);
	}
}
