/* Which threads are sampled already, by events of their own or inherited ones, so that none is charged twice. */
#pragma once

#include "base/keyed.h"
#include "scope/tasks.h"

struct attached_thread {
	pid_t tid;
	pid_t pid;            /* 0 for one that has only what it inherited */
	uint32_t serial;      /* of the latest events seen on it */
	bool seen;            /* born or listed since the last review */
	uint64_t start_ticks; /* as /proc has it, or later */
	uint64_t forks_until; /* a birth up to this time may have begun before its events were all open */
	bool has_exited;      /* by the records */
	bool has_hung_up;     /* an exit was recorded, yet it runs on */
	bool is_stale;        /* it may have no events, as when its id is a newborn's now */
	bool has_gone;        /* from /proc; its last samples may still be in a ring */
	bool has_left;        /* it has inherited events, but is now another user's or in another cgroup */
};

/* Zeroed is empty. */
struct attached_threads {
	KEYED(struct attached_thread, tid) threads;
	bool any_left, any_gone;
	int hung_up_checks; /* drains until such a thread has had time to show that it is well */
};

/* NULL if the thread is not known. */
struct attached_thread *attached_find(const struct attached_threads *attached, pid_t tid);
bool attached_has(const struct attached_threads *attached, pid_t tid);
/* Replaces whatever was known of that tid. serial is 0 for a thread that has only what it inherited. */
void attached_add(struct attached_threads *attached, pid_t tid, uint32_t serial);
/* For a birth, which may be reported after the newborn was found: that is told by its start. */
void attached_forget(struct attached_threads *attached, pid_t pid, pid_t tid);
/* Whether a sample of this thread from these events counts. Where a race gave it two sets, the later one does. */
bool attached_accepts(struct attached_threads *attached, pid_t tid, uint32_t serial);
/* For the record of a birth at this time, where events are inherited. False if the newborn may lack some of them. */
bool attached_inherit(struct attached_threads *attached, pid_t tid, pid_t parent_tid, uint64_t time);
/* A setuid exec is recorded as an exit, and nothing of that thread comes after it: any other record says it is well. */
void attached_note(struct attached_threads *attached, pid_t pid, pid_t tid, bool is_exit);
/* For the record of an exec. Returns whether it was another thread's, which has taken its leader's id. */
bool attached_exec(struct attached_threads *attached, pid_t tid);
/* After a drain: whether any thread has lost its events. It can then be attached to again. */
bool attached_take_hung_up(struct attached_threads *attached);
/* After a drain: forgets the threads that had gone before it. */
void attached_forget_gone(struct attached_threads *attached);
/* Notes threads that have gone. With `by_rule`, those that live but are not listed have left the scope. */
void attached_review(struct attached_threads *attached, const scope_threads *listed, bool by_rule);
/* Adds to the scope's descendants the processes that are sampled, since /proc loses them when their parents end. */
void attached_add_descendants(const struct attached_threads *attached, struct scope *scope);
void attached_free(struct attached_threads *attached);
