/* The members of task_stats.h as far as /proc has them, where the source itself does not. */
#pragma once

#include "source/driver.h"

struct times;

/* NULL if there is no such member. It borrows the context. */
struct times *times_new(const struct source_context *context, enum source_kind kind);
/* Gives each task in the frame its times. */
void times_fill(struct times *times, struct frame *frame);
void times_free(struct times *times);
