/*
 * fixed KIND MILLIONS [PAUSE_MS]: the same instructions on every run, for contrib/selftest and contrib/demo.
 * KIND is arithmetic, branches, memory or children. With a pause it repeats for ever, resting between rounds.
 * fixed threads N: so many threads that are busy for ever.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CELLS (1U << 20)
#define CHILDREN 4

static volatile uint64_t sink;

static uint64_t next_random(uint64_t x)
{
	return x * 6364136223846793005U + 1442695040888963407U;
}

static void arithmetic(uint64_t steps)
{
	uint64_t x = 1;

	for (uint64_t i = 0; i < steps; i++)
		x = next_random(x);
	sink = x;
}

static void branches(uint64_t steps)
{
	uint64_t x = 1;

	for (uint64_t i = 0; i < steps; i++) {
		x = next_random(x);
		if (x >> 63)
			sink = x;
	}
}

static void memory(uint64_t steps)
{
	static volatile uint64_t cells[CELLS];
	uint64_t x = 1;

	for (uint64_t i = 0; i < steps; i++) {
		x = next_random(x);
		cells[x >> 44] += i;
	}
}

static void children(uint64_t steps)
{
	for (int i = 0; i < CHILDREN; i++) {
		if (fork() == 0) {
			arithmetic(steps / CHILDREN);
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		;
}

static void *stay_busy(void *unused)
{
	arithmetic(UINT64_MAX);
	return unused;
}

static int threads(unsigned long n)
{
	while (n--)
		if (pthread_create(&(pthread_t){ 0 }, NULL, stay_busy, NULL))
			return 1;
	return pause();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(uint64_t steps);
	} kinds[] = {
		{ "arithmetic", arithmetic }, { "branches", branches }, { "memory", memory }, { "children", children }
	};

	if (argc == 3 && strcmp(argv[1], "threads") == 0)
		return threads(strtoul(argv[2], NULL, 10));
	for (size_t i = 0; argc > 2 && i < sizeof(kinds) / sizeof(kinds[0]); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		do
			kinds[i].run((uint64_t)(strtod(argv[2], NULL) * 1e6));
		while (argc > 3 && usleep((useconds_t)strtoul(argv[3], NULL, 10) * 1000) == 0);
		return 0;
	}
	fputs("usage: fixed arithmetic|branches|memory|children MILLIONS [PAUSE_MS]\n", stderr);
	return 2;
}
