/* The names and parents of the tasks that a source has met, kept while they live; and for the screen, their details. */
#pragma once

#include "frame/report.h"
#include "scope/tasks.h"

struct task_names;

/* Borrows the scope. With `detailed`, idle tasks are listed, and all have a state, a user, an RSS and a command line.
 */
struct task_names *task_names_new(const struct scope *scope, enum view view, bool detailed);
/* A task that was there when the table was made. */
struct task_id task_names_older(struct task_names *names, pid_t pid, pid_t tid);
/* A task that exists, and may run later. */
void task_names_meet(struct task_names *names, struct task_id id);
/* A task that ran in this interval. /proc is asked for its name. */
void task_names_note(struct task_names *names, struct task_id id);
/* The same, with the name that it had at some time; the latest stays. Its ppid may be 0. */
void task_names_note_as(struct task_names *names, const struct task *task, uint64_t named_at);
/* Notes who runs a process now, so that a change before the end of the interval shows. */
void task_names_read_user(struct task_names *names, struct task_id leader);
/* Its real user changed in this interval. */
void task_names_note_change_of_user(struct task_names *names, struct task_id id);
/* A process's arguments at an exec in this interval. */
void task_names_note_exec(struct task_names *names, struct task_id id, const char *arguments, size_t length);
/* A task that may not have run, and has numbers all the same. `has_woken`: its state may have changed. */
void task_names_list(struct task_names *names, struct task_id id, bool has_woken);
/* Puts the tasks in the frame, and forgets those that are gone. `reclaimed`: idle processes may have shrunk. */
void task_names_fill(struct task_names *names, struct frame *frame, bool reclaimed);
void task_names_free(struct task_names *names);
