/*
 * A busy machine starts thousands of tasks that do next to nothing. In a folder of recordings, those of one name, one
 * parent and one user are a single task, whose ids are from FOLDED_IDS on and whose numbers are the sum of theirs.
 */
#pragma once

#include "frame/frame.h"

/* A task stays itself if it ran, or was party to waits for a lock, the disk or memory, for this part of the interval.
 */
#define SHORT_LIVED_SHARE 20
#define SHORT_LIVED_NS_MAX UINT64_C(250000000)

/* Gives those tasks their `fold`. `began` is the start that a task born with the interval would have; `before` is the
 * frame before, or NULL. */
void frame_choose_folds(struct frame *frame, const struct frame *before, uint32_t began);
/* A new frame, with the folds in place of their tasks, and the same totals. */
struct frame *frame_fold(const struct frame *frame);
/* The places of the tasks that have a `fold`, by tid; to be freed. */
struct index frame_index_folded_tasks(const struct frame *frame);
