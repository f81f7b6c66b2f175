/*
 * When a task that some table knows has gone. Every table of threads or processes asks here.
 *
 * The kernel gives an id to a new task once the old one has been reaped, so a task is its id and its start.
 * - A task has exited once its id is free. A zombie has not: its totals can still be read. That test is one system
 * call.
 * - Between two looks the id may have gone to a later task. Only the start in /proc shows that, which costs a file.
 *   So a table asks where it has a hint, and wherever it would otherwise take a stranger's numbers.
 * - A thread that execs takes its leader's id and start. Its own id is then free, as if it had exited.
 */
#pragma once

#include "scope/scope.h"

/* `pid` is 0 where the thread's process is not known. */
bool task_has_exited(pid_t pid, pid_t tid);
/* Whether the task that has these ids now started after this one. False if there is none. */
bool task_is_replaced(const struct scope *scope, struct task_id id);
/* The same where the start is in clock ticks since boot, as /proc has it. */
bool task_is_replaced_since(pid_t pid, pid_t tid, uint64_t start_ticks);
/* Whether /proc has the task still, and not a later one with its id. */
bool task_is_there(const struct scope *scope, struct task_id id);
/* Whether a table is worth a sweep for exits, which takes a system call for each task. */
bool task_sweep_is_due(size_t n_tasks, size_t n_after_last_sweep);
