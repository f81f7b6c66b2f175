/* Members that come from the kernel's accounting of tasks and not from perf events: times, system calls and I/O. */
#pragma once

#include "frame/frame.h"

enum {
	MEMBERS_OF_MODES = MEMBERS_OF(FAMILY_MODES),
	MEMBERS_OF_IO = MEMBERS_OF(FAMILY_IO),
	MEMBERS_OF_SYSCALLS = MEMBERS_OF(FAMILY_SYSCALLS),
	MEMBERS_OF_RUNQUEUE = MEMBERS_OF(FAMILY_RUNQUEUE),
	MEMBERS_OF_REASONS = MEMBERS_OF(FAMILY_REASON),
	MEMBERS_OF_KNOWN_REASONS = MEMBERS_OF_REASONS & ~MEMBER_BIT(MEMBER_OTHER_TIME),
	MEMBERS_OF_BLOCKING = MEMBERS_OF(FAMILY_BLOCKED) | MEMBERS_OF_REASONS,
	MEMBERS_OF_WAITS = MEMBERS_OF_RUNQUEUE | MEMBERS_OF_BLOCKING,
	MEMBERS_OF_SINGLE_WAITS = MEMBERS_OF_RUNQUEUE & ~MEMBER_BIT(MEMBER_RUNQUEUE_TIME), /* which /proc lacks */
	MEMBERS_OF_LIFE = MEMBERS_OF(FAMILY_LIFE),
	/* These follow each thread on and off the CPUs, and so belong to none of them. */
	MEMBERS_OF_THREAD_STATES = MEMBERS_OF_WAITS | MEMBERS_OF_SYSCALLS | MEMBERS_OF_LIFE,
	MEMBERS_OF_TASKS = MEMBERS_OF_MODES | MEMBERS_OF_IO | MEMBERS_OF_THREAD_STATES,
};

/* Zeroed is nothing. */
struct task_stats {
	uint64_t of[MEMBER_KINDS];
	unsigned lacking; /* a MEMBER_BIT for each that is a lower bound only */
};

struct mode_times {
	uint64_t user, system;
};

/* A MEMBER_BIT for each of MEMBERS_OF_TASKS that the layout has. */
unsigned task_stats_wanted(const struct layout *layout);
/* Adds time in a state to the members that it is part of. */
void task_stats_add_wait(struct task_stats *stats, enum wait_state state, uint64_t ns);
/*
 * Shares out the time that a thread ran as the kernel does: by what the ticks found meanwhile, or where it met none, in
 * its whole life.
 */
void task_stats_split_run_time(struct task_stats *stats, uint64_t ran_ns, struct mode_times meanwhile,
                               struct mode_times life, bool is_kernel);
/* Drops all but these members. */
void task_stats_keep(struct task_stats *stats, unsigned members);
/* Whether any of these members has a value, or lacks one. */
bool task_stats_say_anything(const struct task_stats *stats, unsigned members);
/* Adds them to the slice with this key, whatever its flags. */
void frame_add_stats(struct frame *frame, struct slice_key key, const struct task_stats *stats);
/* The same for members that may be short, by so much at most. */
void frame_add_loss(struct frame *frame, struct slice_key key, unsigned members, uint64_t most);
/* The same for members that may be off either way. */
void frame_add_error(struct frame *frame, struct slice_key key, unsigned members, uint64_t most);
/* The same for members that have no value at all. */
void frame_add_lacking(struct frame *frame, struct slice_key key, unsigned members);
