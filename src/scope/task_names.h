/* The names and parents of the tasks that a source has met, kept while they live. */
#pragma once

#include "frame/report.h"
#include "scope/scope.h"

struct census;

/* Borrows the scope. */
struct census *census_new(const struct scope *scope, enum view view, bool lists_idle);
/* A task that exists, and may run later. */
void census_meet(struct census *census, pid_t pid, pid_t tid);
/* A task that ran in this interval. /proc is asked for its name. */
void census_note(struct census *census, pid_t pid, pid_t tid);
/* The same, with the name that it had at some time; the latest stays. Its ppid may be 0. */
void census_note_as(struct census *census, const struct task *task, uint64_t named_at);
/* Puts the tasks in the frame, and forgets those that are gone. */
void census_fill(struct census *census, struct frame *frame);
void census_free(struct census *census);
