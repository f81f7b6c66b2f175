/* How far off a value can be for the way that it is measured, though nothing of it was lost. */
#pragma once

#include "frame/frame.h"

/* Half of the 95% interval of a share that was found in so many samples. */
double grain_error_of_proportion(double share, double samples);
/*
 * Each of these gives half of the 95% interval; or 0 where that is so small that the time counts as measured. A tick
 * finds a thread in user mode or in the kernel, so either time is a sample of the time that it ran.
 */
uint64_t grain_error_of_mode(const struct frame *frame, uint64_t mode_ns, uint64_t ran_ns);
/*
 * Whether the ticks met a thread so much more or less than it ran that it keeps step with them, and they are no sample.
 */
bool grain_is_in_step(const struct frame *frame, uint64_t ticked_ns, uint64_t ran_ns);
/* A part of the cost of following a call falls within its time. `calls` may be COUNT_UNKNOWN, and the error then is. */
uint64_t grain_error_of_calls(const struct frame *frame, uint64_t calls_ns, uint64_t calls);
/* Of a top-down share, as a part of all slots; 0 where it counts as measured. */
double grain_error_of_share(const struct frame *frame, uint64_t ran_ns);
