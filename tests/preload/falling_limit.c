/*
 * LD_PRELOAD=falling_limit.so, in the lab only: lowers perf_event_max_sample_rate to 500, as the kernel may at any
 * time, just before perf_event_open is asked for a frequency for the FALLING_LIMIT_AT'th time.
 */
#include <dlfcn.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

#define SYSCALL_ARGUMENTS 6
#define LIMIT "/proc/sys/kernel/perf_event_max_sample_rate"

long watched_syscall(long number, ...) __asm__("syscall");

static void note_attempt(void)
{
	static long attempts;

	if (++attempts != strtol(getenv("FALLING_LIMIT_AT") ?: "0", NULL, 10))
		return;

	FILE *limit = fopen(LIMIT, "we");

	if (!limit || fputs("500", limit) < 0 || fclose(limit))
		err(1, LIMIT);
}

long watched_syscall(long number, ...)
{
	long (*real_syscall)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	void *args[SYSCALL_ARGUMENTS];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
		args[i] = va_arg(list, void *);
	va_end(list);
	if (number == SYS_perf_event_open && ((const struct perf_event_attr *)args[0])->freq)
		note_attempt();
	return real_syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}
