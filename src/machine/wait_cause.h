/* Who ends a wait, and what it is on. The BPF programs and frames share these, and recordings hold their values. */
#pragma once

/* In place of the id of a waker or a preemptor, where that is no task. */
enum wait_cause {
	CAUSE_OTHER = 0x7ffffff0,
	CAUSE_TIMER,
	CAUSE_DISK,
	CAUSE_NETWORK,
	CAUSE_WAITING, /* the wait goes on */
	CAUSE_THROTTLED,
	CAUSES_END,
};

enum object_kind {
	OBJECT_NONE,
	OBJECT_FILE,
	OBJECT_SOCKET,
	OBJECT_PIPE,
	OBJECT_LOCK,
	OBJECT_CONDITION, /* or a semaphore, which makes the same call */
	OBJECT_FUTEX,     /* the call does not show which of those two it is */
	OBJECT_KINDS,
};

/* What the first argument of a system call is. */
enum call_target {
	TARGET_NONE,
	TARGET_DESCRIPTOR,
	TARGET_FILE_LOCK, /* a descriptor too */
	TARGET_POLL_LIST,
	TARGET_FUTEX,
	TARGET_AS_BEFORE, /* the call goes on with one that a stop has broken off */
};
