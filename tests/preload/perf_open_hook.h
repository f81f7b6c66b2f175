/* Takes the place of the C library's syscall(), and gives perf_event_open to the library that includes this. */
#pragma once

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/types.h>

#define SYSCALL_ARGUMENTS 6

/* For that library to define. */
static long open_event(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader, unsigned long flags);

static long real_open_event(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader, unsigned long flags)
{
	long (*real_syscall)(long, ...) = dlsym(RTLD_NEXT, "syscall");

	return real_syscall(SYS_perf_event_open, attr, pid, cpu, leader, flags);
}

long hooked_syscall(long number, ...) __asm__("syscall");

long hooked_syscall(long number, ...)
{
	long (*real_syscall)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	void *args[SYSCALL_ARGUMENTS];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
		args[i] = va_arg(list, void *);
	va_end(list);
	if (number != SYS_perf_event_open)
		return real_syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);
	return open_event(args[0], (pid_t)(intptr_t)args[1], (int)(intptr_t)args[2], (int)(intptr_t)args[3],
	                  (uintptr_t)args[4]);
}
