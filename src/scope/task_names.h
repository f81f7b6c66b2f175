/* The names and parents of the tasks that a source has met, kept while they live. */
#pragma once

#include "frame/report.h"
#include "scope/tasks.h"

struct task_names;

/* Borrows the scope. */
struct task_names *task_names_new(const struct scope *scope, enum view view, bool lists_idle);
/* A task that was there when the table was made. */
struct task_id task_names_older(struct task_names *names, pid_t pid, pid_t tid);
/* A task that exists, and may run later. */
void task_names_meet(struct task_names *names, struct task_id id);
/* A task that ran in this interval. /proc is asked for its name. */
void task_names_note(struct task_names *names, struct task_id id);
/* The same, with the name that it had at some time; the latest stays. Its ppid may be 0. */
void task_names_note_as(struct task_names *names, const struct task *task, uint64_t named_at);
/* Puts the tasks in the frame, and forgets those that are gone. */
void task_names_fill(struct task_names *names, struct frame *frame);
void task_names_free(struct task_names *names);
