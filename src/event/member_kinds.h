/* The members that are no perf events. They have no slot in a plan, and the sources fill them in. */
#pragma once

#include "machine/wait_state.h"

#include <stdint.h>

/* Members of one family come from one place in the kernel, so a source has them all or none. */
enum member_family {
	FAMILY_NONE,
	FAMILY_MODES,
	FAMILY_RUNQUEUE,
	FAMILY_BLOCKED,
	FAMILY_REASON, /* a part of blocked_time */
	FAMILY_SYSCALLS,
	FAMILY_IO,
	FAMILY_LIFE,
};

enum quantity {
	QUANTITY_AMOUNT,
	QUANTITY_TIME,    /* a part of a thread's wall time, and so never more than the interval */
	QUANTITY_MAXIMUM, /* rows and intervals are joined by taking the larger */
	QUANTITY_ELAPSED, /* the interval itself, the same on every row */
};

#define NO_WAIT WAIT_STATES

/*
 * One row for each, in the order in which they are listed. After its kind come the fields of member_kind_row.
 * Recordings hold the stored id, so that never changes and is never used again.
 */
// clang-format off
#define MEMBER_KIND_ROWS(ROW, with) \
	ROW(with, DURATION, 1, "duration_time", "ns", FAMILY_NONE, QUANTITY_ELAPSED, NO_WAIT, NULL, \
	    "Elapsed time, in nanoseconds") \
	ROW(with, USER_TIME, 2, "user_time", "ns", FAMILY_MODES, QUANTITY_TIME, NO_WAIT, "user", \
	    "CPU time in user mode, in nanoseconds") \
	ROW(with, SYSTEM_TIME, 3, "system_time", "ns", FAMILY_MODES, QUANTITY_TIME, NO_WAIT, "system", \
	    "CPU time in the kernel, in nanoseconds") \
	ROW(with, RUNQUEUE_TIME, 4, "runqueue_time", "ns", FAMILY_RUNQUEUE, QUANTITY_TIME, WAIT_RUNQUEUE, "run queue", \
	    "Time spent waiting for a CPU, in nanoseconds") \
	ROW(with, RUNQUEUE_MAX, 11, "runqueue_max", "ns", FAMILY_RUNQUEUE, QUANTITY_MAXIMUM, NO_WAIT, "longest", \
	    "The longest single wait for a CPU, in nanoseconds") \
	ROW(with, THROTTLED_TIME, 17, "throttled_time", "ns", FAMILY_RUNQUEUE, QUANTITY_TIME, NO_WAIT, NULL, \
	    "The part of runqueue_time in which a cgroup's limit held it back") \
	ROW(with, BLOCKED_TIME, 5, "blocked_time", "ns", FAMILY_BLOCKED, QUANTITY_TIME, NO_WAIT, "blocked", \
	    "Time spent not runnable, for any reason, in nanoseconds") \
	ROW(with, DISK_TIME, 6, "disk_time", "ns", FAMILY_REASON, QUANTITY_TIME, WAIT_DISK, "disk", \
	    "The part of blocked_time spent waiting for block I/O") \
	ROW(with, FUTEX_TIME, 7, "futex_time", "ns", FAMILY_REASON, QUANTITY_TIME, WAIT_FUTEX, "futex", \
	    "The part of blocked_time on a lock or a condition variable") \
	ROW(with, INPUT_TIME, 8, "input_time", "ns", FAMILY_REASON, QUANTITY_TIME, WAIT_INPUT, "input", \
	    "The part of blocked_time in poll, or on a socket, pipe or terminal") \
	ROW(with, SLEEP_TIME, 9, "sleep_time", "ns", FAMILY_REASON, QUANTITY_TIME, WAIT_SLEEP, "sleep", \
	    "The part of blocked_time on a timer, a signal or a child") \
	ROW(with, MEMORY_TIME, 15, "memory_time", "ns", FAMILY_REASON, QUANTITY_TIME, WAIT_MEMORY, "memory", \
	    "The part of blocked_time in reclaim, swap or a cgroup's memory limit") \
	ROW(with, OTHER_TIME, 16, "other_time", "ns", FAMILY_REASON, QUANTITY_TIME, WAIT_OTHER, "other", \
	    "The rest of blocked_time: any other reason, or an unknown one") \
	ROW(with, SYSCALL_COUNT, 12, "syscall_count", "", FAMILY_SYSCALLS, QUANTITY_AMOUNT, NO_WAIT, NULL, \
	    "System calls made") \
	ROW(with, SYSCALL_TIME, 10, "syscall_time", "ns", FAMILY_SYSCALLS, QUANTITY_TIME, NO_WAIT, NULL, \
	    "Time inside system calls, blocked or not, in nanoseconds") \
	ROW(with, READ_BYTES, 13, "read_bytes", "B", FAMILY_IO, QUANTITY_AMOUNT, NO_WAIT, NULL, \
	    "Bytes fetched from storage") \
	ROW(with, WRITE_BYTES, 14, "write_bytes", "B", FAMILY_IO, QUANTITY_AMOUNT, NO_WAIT, NULL, \
	    "Bytes sent to storage, or made dirty in the page cache") \
	ROW(with, ELAPSED_TIME, 18, "elapsed_time", "ns", FAMILY_LIFE, QUANTITY_TIME, NO_WAIT, NULL, \
	    "How long a task existed within the interval, in nanoseconds") \
	ROW(with, WEIGHTED_TIME, 19, "weighted_time", "ns", FAMILY_LIFE, QUANTITY_TIME, NO_WAIT, NULL, \
	    "Each moment of a run, divided among the processes that have no living child")
// clang-format on

#define MEMBER_KIND_NAME(unused, kind, ...) MEMBER_##kind,

enum member_kind {
	MEMBER_COUNTER, /* a perf event */
	MEMBER_KIND_ROWS(MEMBER_KIND_NAME, )
	/* From a recording by a later release. They are shown under the names that it gives. */
	MEMBER_UNKNOWN_AMOUNT,
	MEMBER_UNKNOWN_MAXIMUM,
	MEMBER_KINDS,
};

struct member_kind_row {
	uint64_t stored_id;
	const char *name, *unit; /* NULL for the kinds that have no row above */
	enum member_family family;
	enum quantity quantity;
	enum wait_state wait; /* the state whose time it is, or NO_WAIT */
	const char *label;    /* in the details' line on where the time went; or NULL */
	const char *description;
};

extern const struct member_kind_row member_kinds[MEMBER_KINDS];

/* By its stored id; else MEMBER_UNKNOWN_AMOUNT. */
enum member_kind member_kind_stored_as(uint64_t id);

#define MEMBER_BIT(kind) (1U << (kind))
_Static_assert(MEMBER_KINDS <= 32, "sets of kinds are unsigned");

/* The kinds in a family, as a constant. */
#define MEMBER_BIT_IF(wanted, kind, id, name, unit, family, ...)                                                       \
	| ((family) == (wanted) ? MEMBER_BIT(MEMBER_##kind) : 0)
#define MEMBERS_OF(family) (0 MEMBER_KIND_ROWS(MEMBER_BIT_IF, family))
