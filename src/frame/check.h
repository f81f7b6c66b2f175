/* Holds a frame against what must be, before it is shown: whatever the source, and live or replayed. */
#pragma once

#include "frame/frame.h"

/*
 * No task runs or waits for longer than the interval, and no CPU's clock differs from it. Counts that fail become
 * estimates, tasks' times become unknown, and the frame gets a notice. Where a slow reading explains it, the counts
 * stand and only their rates are estimates. In a sum, a CPU may have been away.
 */
void frame_check(struct frame *frame, bool is_sum);
/* How far two clocks that were read one after the other may differ over so long. */
uint64_t frame_check_slack(uint64_t interval_ns);
