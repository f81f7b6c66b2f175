/* Many intervals as one frame: for --summary and the cumulative display. */
#pragma once

#include "frame/frame.h"

#define EXITED_KEPT 100000 /* rows of tasks that have exited, in a summary */

/*
 * Adds a frame to *sum, which starts as NULL, and starts again when the layout changes. Once the sum holds more than
 * `exited_max` exited threads, the less busy half of them is folded into SLICE_OTHER.
 */
void frame_sum_add(struct frame **sum, const struct frame *frame, size_t exited_max);
/* Makes all its counts lower bounds, as frame_sum_add does where an interval does not begin as the last one ended. */
void frame_sum_mark_gap(struct frame *sum);
/* Whether the frame would be added to the sum, rather than start a new one. */
bool frame_sum_continues(const struct frame *sum, const struct frame *frame);
