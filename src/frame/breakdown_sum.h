/* Adding the breakdowns of intervals up. */
#pragma once

#include "frame/frame.h"

/* Adds one of `from`'s, as the thread with this id's. */
struct breakdown *breakdown_sum_add(struct frame *sum, const struct frame *from, const struct breakdown *breakdown,
                                    struct task_id id);
/* Fills in so_far.waiting, which is kept up from then on. */
void breakdown_sum_list_waiting(struct frame *sum);
/* Adds all those of the interval that follows the sum. A wait that went on goes to whoever has ended it. */
void breakdown_sum_extend(struct frame *sum, const struct frame *frame);
