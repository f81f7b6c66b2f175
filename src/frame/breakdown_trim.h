/* The breakdowns of a frame that goes to a folder of recordings, less what takes much room and says little. */
#pragma once

#include "frame/frame.h"

/*
 * A thread's minor preemptors, and its minor wakers, are put under (other), unless they matter together. Histograms
 * keep their counts and lose their times. All are put in the order of their threads.
 */
void frame_trim_breakdowns(struct frame *frame);
