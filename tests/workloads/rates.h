/* For workloads that change, by the clock, the rates at which the lab's real-driver machines count their events. */
#pragma once

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A thread's GS base picks them. */
#ifdef __x86_64__
#include <asm/prctl.h>
#define choose_rates(number) syscall(SYS_arch_prctl, ARCH_SET_GS, number)
#else
#define choose_rates(number) (void)(number)
#endif

static inline double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}
