#include "machine/suspend.h"

#include "base/clock.h"

#include <unistd.h>

/* The two clocks cannot be read at the same instant. No suspend is as short as twice this. */
#define READING_NS_MAX (5 * NS_PER_MS)

int64_t suspend_clock(void)
{
	uint64_t awake_ns, all_ns;

	do {
		awake_ns = clock_now();
		all_ns = clock_read(CLOCK_BOOTTIME);
	} while (clock_now() - awake_ns > READING_NS_MAX);
	return (int64_t)(all_ns - awake_ns);
}

uint64_t suspend_since(int64_t before)
{
	int64_t ns = suspend_clock() - before;

	return ns > (int64_t)(2 * READING_NS_MAX) ? (uint64_t)ns : 0;
}

/* By the real user, whose the command is. A setuid program is not counted. */
bool suspend_is_permitted(void)
{
	return access("/sys/power/state", W_OK) == 0;
}
