/*
 * hot_lines MS: spends so much CPU time on two lines of two_lines, most of it on the one that is inlined.
 * Each takes several sampling periods, or the two would alias. Tests find the lines by their comments.
 */
#include <stdlib.h>
#include <time.h>

#define SPIN(turns)                                                                                                    \
	do {                                                                                                           \
		for (volatile int i = 0; i < (turns); i++)                                                             \
			;                                                                                              \
	} while (0)

static inline __attribute__((always_inline)) void helper(void)
{
	SPIN(16000000); /* inlined line */
}

__attribute__((noinline)) static void two_lines(void)
{
	SPIN(8000000); /* own line */
	helper();      /* call line */
}

int main(int argc, char **argv)
{
	while (argc > 1 && (double)clock() < atof(argv[1]) * CLOCKS_PER_SEC / 1000)
		two_lines(); /* line in main */
	return 0;
}
