/*
 * Keeps sampling events open on a scope. Whole CPUs and cgroups take a set on each CPU. Any narrower scope takes sets
 * that follow its threads, since a CPU's members go on counting through other tasks, and the next sample would be
 * charged with that.
 */
#pragma once

#include "sample/attached.h"
#include "sample/cpu_rings.h"
#include "sample/streams.h"

struct attach {
	/* Borrowed, and set before attach_open: */
	const struct scope *scope;
	const struct sample_configs *configs;
	const struct cpu_rings *cpu_rings;
	const struct sample_hooks *hooks;
	bool by_thread;
	bool avoids_inheritance; /* by choice */
	bool inherits;           /* else new threads are attached to when they are found */

	VEC(struct sample_events) all;
	struct index by_event;
	struct attached_threads attached;
	uint32_t serial;
	size_t threads_max;
	size_t left_out, refused; /* threads for which there was no descriptor, and no permission */
	int refusal;
	struct cpuset away;        /* CPUs that have no events, since they were going offline or coming online */
	uint64_t cgroup;           /* the id of the directory that the events are on, if they are */
	uint64_t lowest_frequency; /* to which the kernel's limit has lowered any event; or 0 */
	bool is_settled;           /* the last look at the scope found nothing new */
};

/*
 * For a held command, sampling starts at its exec. Negative errno if nothing could be opened: -ENOENT
 * for a cgroup that can be sampled only `by_thread`.
 */
int attach_open(struct attach *attach);
/* Attaches to the listed threads that have no events. List them before the drain, which tells of births. */
void attach_extend(struct attach *attach, scope_threads *listed, uint64_t listed_ticks);
/* The group whose sampler has this id, or NULL. */
struct sampled_group *attach_find(const struct attach *attach, uint64_t event, const struct sample_events **events);
/* Before a drain: notes the events whose threads, and all that inherited them, have exited. */
void attach_note_ended(struct attach *attach);
/* After it: measures those for the last time, and closes them. */
void attach_close_ended(struct attach *attach, struct sample_times *times);
/* Adds a notice for whatever is not sampled as was asked. */
void attach_explain(const struct attach *attach, notices *list);
void attach_close(struct attach *attach);
