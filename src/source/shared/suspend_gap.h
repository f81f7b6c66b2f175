/* Takes out of a frame the counts that a suspend in its interval has spoilt. */
#pragma once

#include "source/source.h"

/* Their time becomes missed time, so that rows, sums and recordings all have lower bounds in their place. */
void suspend_gap_mark(struct frame *frame, const struct source_setup *setup, uint64_t suspended_ns);
