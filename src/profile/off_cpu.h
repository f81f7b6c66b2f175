/* The time that threads are blocked, charged to the stack with which each left its CPU. */
#pragma once

#include "profile/header.h"
#include "profile/profile.h"

/* The values of its stacks, after those that all profiles have. */
enum {
	OFF_CPU_BLOCKED_TIME = STACK_COUNTS,
	OFF_CPU_WAITS,
	OFF_CPU_VALUES,
};

struct off_cpu;

/* It borrows all three, and adds to the profile and the times. */
struct off_cpu *off_cpu_new(struct profile *profile, struct sample_times *times, const struct scope *scope,
                            bool follows_wakers);
struct sample_hooks off_cpu_hooks(struct off_cpu *off_cpu);
/* Once a sampler is open: asks /proc who is blocked already, and charges from then on. */
void off_cpu_start(void *state);
/* After a drain: the same for threads that have been attached to since. */
void off_cpu_meet_newcomers(void *state);
/* After a drain: charges the waits that go on, up to this time on the samples' clock. */
void off_cpu_flush(void *state, uint64_t now);
/* Whether waits have had to be ended when their threads ran again, rather than when they were woken. */
bool off_cpu_lacks_wakeups(const struct off_cpu *off_cpu);
bool off_cpu_has_seen_wakeups(const struct off_cpu *off_cpu);
void off_cpu_free(void *state);
