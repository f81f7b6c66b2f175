/* The time that threads are blocked, charged to the stack with which each left its CPU. */
#pragma once

#include "profile/header.h"
#include "profile/profile.h"

/* The event that gives the stacks. */
#define OFF_CPU_EVENT "context-switches/period=1/"

struct off_cpu;

/* Replaces the groups and metrics of that event with blocked time and the number of waits. */
void off_cpu_describe(struct profile_header *header);

/* It borrows all three, and adds to the profile and the times. */
struct off_cpu *off_cpu_new(struct profile *profile, struct sample_times *times, const struct scope *scope);
struct sample_hooks off_cpu_hooks(struct off_cpu *off_cpu);
/* Once a sampler is open: asks /proc who is blocked already, and charges from then on. */
void off_cpu_start(struct off_cpu *off_cpu);
/* After a drain: the same for threads that have been attached to since. */
void off_cpu_meet_newcomers(struct off_cpu *off_cpu);
/* After a drain: charges the waits that go on, up to this time on the samples' clock. */
void off_cpu_flush(struct off_cpu *off_cpu, uint64_t now);
/* Whether waits have had to be ended when their threads ran again, rather than when they were woken. */
bool off_cpu_lacks_wakeups(const struct off_cpu *off_cpu);
void off_cpu_free(struct off_cpu *off_cpu);
