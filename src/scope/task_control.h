/*
 * Moving, renicing and signalling a process or a thread, with the user's own rights.
 *
 * The target is held by its folder in /proc, which dies with it, whoever takes over the id. A signal is sent through
 * that. Linux takes nothing but an id for affinity and priority, so there the folder is looked at just before each
 * call.
 */
#pragma once

#include "base/error.h"
#include "scope/scope.h"

struct task_handle {
	pid_t pid, tid;    /* a tid of 0 stands for all threads */
	int folder;        /* the process's */
	int thread_folder; /* or -1 */
};

/* Where and how a thread is scheduled. A change has one of the two. */
struct scheduling {
	bool of_cpus;
	struct cpuset cpus;
	int nice;
	bool is_step; /* `nice` is added to each thread's own */
};

struct thread_scheduling {
	pid_t tid;
	uint64_t start_ticks;
	struct scheduling was;
};

/* What a change has replaced. Zeroed is nothing. */
typedef VEC(struct thread_scheduling) scheduling_undo;

/* Fails if that task has exited. */
int task_handle_open(struct task_handle *handle, const struct scope *scope, struct task_id id, bool whole_process,
                     struct error *error);
void task_handle_close(struct task_handle *handle);

/* That of its thread, or of its process's first. False if it has exited. */
bool task_control_read(const struct task_handle *handle, struct scheduling *now);
/* The least and the greatest among its threads. False if it has exited. */
bool task_control_read_nice(const struct task_handle *handle, int *least, int *most);
/* After a failure, what was changed is put back as far as that is allowed. `undo` is to be freed either way. */
int task_control_change(const struct task_handle *handle, const struct scheduling *wanted, scheduling_undo *undo,
                        struct error *error);
/* Threads that were born since get what the first had. */
int task_control_undo(const struct task_handle *handle, const scheduling_undo *undo, struct error *error);
/* To the process. */
int task_control_signal(const struct task_handle *handle, int number, struct error *error);
/* Whether the user may give a task of theirs this nice value, where it has a higher one. */
bool task_control_may_lower_nice(const struct task_handle *handle, int nice);
