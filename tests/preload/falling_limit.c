/*
 * LD_PRELOAD=falling_limit.so, in the lab only: lowers perf_event_max_sample_rate to 500, as the kernel may at any
 * time, just before perf_event_open is asked for a frequency for the FALLING_LIMIT_AT'th time.
 */
#include "perf_open_hook.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define LIMIT "/proc/sys/kernel/perf_event_max_sample_rate"

static void note_attempt(void)
{
	static long attempts;

	if (++attempts != strtol(getenv("FALLING_LIMIT_AT") ?: "0", NULL, 10))
		return;

	FILE *limit = fopen(LIMIT, "we");

	if (!limit || fputs("500", limit) < 0 || fclose(limit))
		err(1, LIMIT);
}

static long open_event(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader, unsigned long flags)
{
	if (attr->freq)
		note_attempt();
	return real_open_event(attr, pid, cpu, leader, flags);
}
