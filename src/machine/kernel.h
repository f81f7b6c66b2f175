/* The release of the running kernel, for behaviour that cannot be probed. */
#pragma once

#include <stdbool.h>

/* Whether it is this release, such as "6.12", or a later one. */
bool kernel_is_at_least(const char *release);
/*
 * From Linux 6.12 a thread can stay on its run queue for a while after it falls asleep. If it is moved to another CPU
 * then, the rest of that sleep is added to its run-queue time. Linux 7.3 no longer does that.
 */
bool kernel_migrations_spoil_run_delay(void);
