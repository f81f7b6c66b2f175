/*
 * frames DEPTH small|large [wait]: works for a tenth of a second below so many calls, the large with 2 KiB of locals
 * each. With `wait` it prints a line there, and sleeps.
 */
#include "burn.h"

#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define LARGE_FRAME 2048
/* Instructions. Reading the clock is a system call, which would take most of the samples. */
#define BETWEEN_CLOCKS 1000000

static int waits;

static KEPT int bottom(void)
{
	if (waits)
		return (int)write(STDOUT_FILENO, "\n", 1) + poll(NULL, 0, -1);
	for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
		burn(BETWEEN_CLOCKS);
	return 0;
}

static KEPT int descend_large(long depth) /* NOLINT(misc-no-recursion) */
{
	volatile char locals[LARGE_FRAME];

	locals[0] = 0;
	return (depth > 1 ? descend_large(depth - 1) : bottom()) + locals[0];
}

static KEPT int descend(long depth) /* NOLINT(misc-no-recursion) */
{
	volatile char local = 0;

	return (depth > 1 ? descend(depth - 1) : bottom()) + local;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	waits = argc > 3;

	volatile int status = (*argv[2] == 'l' ? descend_large : descend)(strtol(argv[1], NULL, 10));

	return status;
}
