/*
 * How long the scope's tasks and all their descendants ran, from dummy events that they inherit. What a source does not
 * explain of that was run by a process that it never found, such as a daemon whose parent is gone.
 */
#pragma once

#include "scope/tasks.h"
#include "source/shared/counter.h"

/* Zeroed is closed, and then has nothing to say. */
struct inherited_clock {
	VEC(struct counter) dummies;
	int64_t unexplained_ns; /* a source takes off what it saw */
	uint64_t read_at;
	uint64_t later_ns;   /* ran since then, as far as the dummies have been read */
	bool has_missed_any; /* in the run so far, whichever source was in use */
};

/* Unless it is open. It stays closed for a scope that a user or a cgroup narrows, or with very many threads. */
void inherited_clock_open(struct inherited_clock *clock, const struct scope *scope);
/* Before the source's own reading, so that it is never ahead only by being later. */
void inherited_clock_read(struct inherited_clock *clock);
bool inherited_clock_is_ahead(const struct inherited_clock *clock);
/*
 * After that reading: whether it could be ahead after all. What the source saw of tasks that ran on while it read, and
 * its estimates of the time that it missed, may hide as much time of others.
 */
bool inherited_clock_may_be_ahead(struct inherited_clock *clock, const struct frame *frame);
/* After that reading: adds what is unexplained to the frame, as missed. */
void inherited_clock_settle(struct inherited_clock *clock, struct frame *frame);
/* Writes off all the time so far. */
void inherited_clock_rebase(struct inherited_clock *clock);
void inherited_clock_close(struct inherited_clock *clock);
