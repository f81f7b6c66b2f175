/* The threads that are sampled already, by a tap of their own or an inherited one, so that none is charged twice. */
#pragma once

#include "base/index.h"
#include "profile/threads.h"

struct enrolled {
	pid_t tid;
	uint32_t serial; /* of the latest tap seen on it */
	bool seen;       /* born or listed since the last review */
	bool has_left;   /* it has inherited a tap, but is now another user's or in another cgroup */
};

/* Zeroed is empty. */
struct tapped {
	VEC(struct enrolled) threads;
	struct index index;
};

bool tapped_has(const struct tapped *tapped, pid_t tid);
/* Replaces whatever was known of that tid. serial is 0 for a thread that has only what it inherited. */
void tapped_add(struct tapped *tapped, pid_t tid, uint32_t serial);
/* Whether a sample of this thread from this tap counts. Where a race left it with two taps, the later one does. */
bool tapped_accepts(struct tapped *tapped, pid_t tid, uint32_t serial);
/* Forgets threads that have gone. With `by_rule`, those that live but are not listed have left the scope. */
void tapped_review(struct tapped *tapped, const scope_threads *listed, bool by_rule);
void tapped_free(struct tapped *tapped);
