/* A frame's breakdowns in a payload: PART_BREAKDOWNS, and for wakers and preemptors PART_CAUSES. */
#pragma once

#include "frame/frame.h"
#include "record/wire.h"

void breakdowns_put(bytes *out, const struct frame *frame);
void breakdowns_get(struct cursor *in, struct frame *frame);
void breakdowns_get_causes(struct cursor *in, struct frame *frame);
