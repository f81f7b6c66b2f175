/* Adds slices up into one row: scaling, and the state of every number. */
#pragma once

#include "frame/report.h"

struct tally;

struct tally *tally_new(const struct frame *frame, enum view view);
void tally_add(struct tally *tally, const struct slice *slice);
/* The same, less some members of task_stats.h. */
void tally_add_without(struct tally *tally, const struct slice *slice, unsigned members);
/* Writes the row's numbers, and starts again from nothing. With `gap`, they are lower bounds. */
void tally_finish(struct tally *tally, const struct report *report, struct row *row, bool gap);
void tally_free(struct tally *tally);
