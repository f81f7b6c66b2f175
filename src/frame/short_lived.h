/*
 * A busy machine starts thousands of tasks that do next to nothing. In a folder of recordings, those of one name, one
 * parent and one user are a single task, whose ids are from FOLDED_IDS on and whose numbers are the sum of theirs.
 */
#pragma once

#include "base/clock.h"
#include "frame/frame.h"

/* A task that ran for so long, or was party to so long a wait for a lock, the disk or memory, stays itself. */
#define SHORT_LIVED_NS (20 * NS_PER_MS)

/* A new frame, with the same totals. `began` is the start that a task born with its interval would have. */
struct frame *frame_fold_short_lived(const struct frame *frame, uint32_t began);
