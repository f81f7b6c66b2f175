/*
 * Keeps a scope tapped. Whole CPUs and cgroups take a tap on each CPU. Any narrower scope takes taps that follow its
 * threads, since a CPU's members go on counting through other tasks, and the next sample would be charged with that.
 */
#pragma once

#include "profile/outlets.h"
#include "profile/spaces.h"
#include "profile/tapped.h"

struct taps {
	/* Borrowed, and set before taps_open: */
	const struct scope *scope;
	const struct recipes *recipes;
	const struct outlets *outlets;
	struct spaces *spaces;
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

/* With `on_exec`, sampling starts when the target execs. Negative errno if nothing could be tapped. */
int taps_open(struct taps *taps, bool on_exec);
/* Taps the listed threads that have no tap yet. The list was made before the last drain, which tells of births. */
void taps_extend(struct taps *taps, scope_threads *listed);
/* The channel whose sampler has this id, or NULL. */
const struct channel *taps_find(const struct taps *taps, uint64_t event, const struct tap **tap);
/* Before a drain: notes the taps whose threads, and all their heirs, have exited. */
void taps_note_ended(struct taps *taps);
/* After it: measures those for the last time, and closes them. */
void taps_close_ended(struct taps *taps, struct tap_times *times);
void taps_close(struct taps *taps);
