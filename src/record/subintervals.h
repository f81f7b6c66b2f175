/* The part of a payload that has the slices' subintervals, from which errors are worked out. */
#pragma once

#include "frame/frame.h"
#include "record/wire.h"

/* Nothing if there are none, or too many for a recording. */
void subintervals_put(bytes *out, const struct frame *frame);
/* The frame has its slices. */
void subintervals_get(struct cursor *in, struct frame *frame);
