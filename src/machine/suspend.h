/*
 * While the machine is suspended the monotonic clock, by which intervals are measured, stands still. Hardware counters
 * do not follow it: some run on, and others lose their values and settings with the power. The kernel reports neither.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Grows by the length of each suspend or hibernation. Only changes of it mean anything. */
int64_t suspend_clock(void);
/* For how long the machine has been suspended since suspend_clock() gave `before`; 0 if it has not been. */
uint64_t suspend_since(int64_t before);
/* Whether a command that we launch could suspend the machine itself. All other tasks are frozen beforehand. */
bool suspend_is_permitted(void);
