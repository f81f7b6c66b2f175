/*
 * Intel's big cores hold the top-down shares in a register, in steps of 1/255 of all slots since it was last cleared.
 * Linux saves and restores that with a task, so each time slice is rounded into the task's whole past: after some
 * hundred switches a slice moves nothing any more, and the shares stay those of the beginning.
 *
 * A read of the group while its task runs clears the register. So groups that follow tasks are read often, at random
 * times, and what can go wrong is confined to one short window after another. Groups on CPUs need none of this.
 */
#pragma once

#include "base/clock.h"
#include "source/shared/thread_counters.h"

/* Zeroed is ready. */
struct topdown_reset {
	uint64_t due;
	uint64_t window_ns; /* the mean time between reads, at present */
	double windows_ns,
		squares; /* of the times between reads in this interval: their sum, and that of their squares */
	struct moment began;
	size_t n_groups;
};

/* Whether it is time for topdown_reset_counters on each thread, and then for topdown_reset_end. */
bool topdown_reset_begin(struct topdown_reset *reset, const struct counters_plan *plan);
void topdown_reset_counters(const struct thread_counters *counters, const struct counters_plan *plan);
void topdown_reset_end(struct topdown_reset *reset);
/* Makes the frame's shares estimates, unless so few switches in this CPU time, which may be COUNT_UNKNOWN, spoil
 * nothing. */
void topdown_reset_judge(const struct topdown_reset *reset, struct frame *frame, uint64_t ran_ns, uint64_t switches);
/* After all judging of an interval. */
void topdown_reset_next_interval(struct topdown_reset *reset);
