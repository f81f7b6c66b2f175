/*
 * Keeps sampling events open on a scope. Whole CPUs and cgroups take a set on each CPU. Any narrower scope takes sets
 * that follow its threads, since a CPU's members go on counting through other tasks, and the next sample would be
 * charged with that.
 */
#pragma once

#include "base/index.h"
#include "sample/cpu_rings.h"
#include "sample/streams.h"
#include "scope/tasks.h"

/* A thread that is sampled already, by events of its own or inherited ones, so that none is charged twice. */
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

struct taps {
	/* Borrowed, and set before taps_open: */
	const struct scope *scope;
	const struct recipes *recipes;
	const struct outlets *outlets;
	const struct sample_hooks *hooks;
	bool by_thread;
	bool inherits; /* else new threads are tapped when they are found */

	VEC(struct tap) all;
	struct index by_event;
	struct tapped tapped;
	uint32_t serial;
	size_t threads_max;
	size_t left_out, refused; /* threads for which there was no descriptor, and no permission */
	int refusal;
	struct cpuset away; /* CPUs that have no tap, since they were going offline or coming online */
	bool is_settled;    /* the last look at the scope found nothing new */
};

/* For a held command, sampling starts at its exec. Negative errno if nothing could be tapped. */
int taps_open(struct taps *taps);
/* Taps the listed threads that have no tap yet. The list was made before the last drain, which tells of births. */
void taps_extend(struct taps *taps, scope_threads *listed);
/* The channel whose sampler has this id, or NULL. */
const struct channel *taps_find(const struct taps *taps, uint64_t event, const struct tap **tap);
/* Before a drain: notes the taps whose threads, and all their heirs, have exited. */
void taps_note_ended(struct taps *taps);
/* After it: measures those for the last time, and closes them. */
void taps_close_ended(struct taps *taps, struct tap_times *times);
void taps_close(struct taps *taps);
