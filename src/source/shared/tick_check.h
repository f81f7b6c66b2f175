/*
 * Finds processes that keep step with the timer's ticks, without BPF. The ticks then meet them far more or less often
 * than their CPU time explains, and say nothing of how that time divides between user mode and the kernel.
 */
#pragma once

#include "base/keyed.h"
#include "frame/frame.h"

#include <sys/types.h>

struct checked_process {
	pid_t pid;
	uint64_t ticked_ns, ran_ns; /* in its life, at the last reading */
	uint64_t in_step_ns;        /* between the last two readings */
	bool is_current;            /* it has been read in this interval */
};

/* Zeroed is empty. */
struct tick_check {
	KEYED(struct checked_process, pid) processes;
	size_t n_after_sweep;
};

/* For a process that ran before counting began. Any other is judged from its birth. */
void tick_check_start(struct tick_check *check, pid_t pid);
/* The time that the process ran in this interval if it kept step with the ticks, and else 0. */
uint64_t tick_check_in_step_ns(struct tick_check *check, const struct frame *frame, pid_t pid);
/* Ends an interval. */
void tick_check_next(struct tick_check *check);
void tick_check_free(struct tick_check *check);
