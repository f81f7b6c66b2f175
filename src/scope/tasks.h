/*
 * Which tasks are in a scope, and since when. The sources, the times from /proc and the sampler all ask here.
 *
 * A task is a candidate by its id or its descent, or because the scope names no tasks. A candidate is in while its user
 * and cgroup are admitted. It is counted from the moment that it enters, or that counting starts or changes: from its
 * birth only if it was born in the scope since then, and a held command from its exec.
 */
#pragma once

#include "base/error.h"
#include "frame/report.h"
#include "scope/task_exits.h"

/* Which of the tasks that a thread starts inherit its events. */
enum inherit {
	INHERIT_NONE,
	INHERIT_THREADS,
	INHERIT_ALL,
};

struct scope_thread {
	pid_t pid, tid;
	enum inherit inherit;
	uint64_t run_ns;
};

typedef VEC(struct scope_thread) scope_threads;

/* Once the first events are open. The tasks that are there by then all have a start of 0. */
void scope_begin(struct scope *scope);
/* A task_id's start, from /proc's. */
uint32_t scope_start(const struct scope *scope, uint64_t start_ticks);
/* The start of the task that has these ids now, or -1. */
int64_t scope_read_start(const struct scope *scope, pid_t pid, pid_t tid);
/* The threads of -t that are still there. */
scope_threads scope_named_threads(const struct scope *scope);
/* Why some of its tasks cannot be found in /proc; or NULL. */
const char *scope_hidden_tasks(const struct scope *scope);
/* The processes that are candidates with all their threads, ascending. */
pid_list scope_processes(const struct scope *scope);
/* Every thread that is a candidate; or with `admitted`, those that are in now. */
scope_threads scope_list_threads(const struct scope *scope, bool admitted);
/* The busiest first. */
void scope_threads_sort_by_time(scope_threads *list);
/* Whether a candidate's user and cgroup are the scope's: 1 or 0, or -1 if that can no longer be read. */
int scope_admits(const struct scope *scope, pid_t pid, const char *cgroup);
/* /proc does not tell who descends from a target once a parent has exited, so the scope keeps what a source saw. */
void scope_note_descendants(struct scope *scope, const struct frame *frame);
/* The scope of a row, within the scope that is counted; to be freed. Fails, with the reason, for "(other)" and such. */
int scope_of_row(struct scope *target, const struct scope *counted, const struct report *report, const struct row *row,
                 struct error *error);
