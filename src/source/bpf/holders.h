/* Who holds the locks that threads are waiting for at a reading, and which of those threads are deadlocked. */
#pragma once

#include "base/keyed.h"
#include "source/bpf/causes_load.h"

struct lock_wait {
	pid_t tid;
	size_t place; /* of its breakdown in the frame */
	uint64_t task, since;
	bool is_on_file;
	uint64_t number; /* the futex's address, or the file's inode */
};

typedef VEC(struct lock_wait) lock_waits;

/* Adds a notice for each deadlock, and frees the list. */
void holders_add(struct frame *frame, struct causes_load *load, lock_waits *waits);
