/* The names and parents of the tasks that a source has met, kept while they live. */
#pragma once

#include "source/source.h"

struct census;

struct census *census_new(const struct source_setup *setup);
/* A task that exists, and may run later. */
void census_meet(struct census *census, pid_t pid, pid_t tid);
/* A task that ran in this interval. With no name, /proc is asked; ppid may be 0. */
void census_note(struct census *census, pid_t pid, pid_t tid, const char *name, pid_t ppid);
/* Puts the tasks in the frame, and forgets those that are gone. */
void census_fill(struct census *census, struct frame *frame);
void census_free(struct census *census);
