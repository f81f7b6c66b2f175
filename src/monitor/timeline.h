/* Recent frames, within a bound on memory, and which of them is on show. */
#pragma once

#include "frame/frame.h"

#define TIMELINE_BYTES ((size_t)16 << 20) /* of frames that the screen can go back through */
#define TIMELINE_FRAMES 1000              /* a quarter of an hour at the default interval */

struct timeline {
	VEC(struct frame *) frames; /* oldest first */
	size_t bytes;
	size_t most;   /* frames */
	size_t behind; /* from the newest to the one on show */
};

/* Takes over the reference. With `hold` the frame on show stays on show, and is kept whatever else must go. */
void timeline_push(struct timeline *timeline, struct frame *frame, bool hold);
/* So many before the one on show; or NULL. */
struct frame *timeline_frame(const struct timeline *timeline, size_t back);
struct frame *timeline_newest(const struct timeline *timeline);
/* Shows the first frame that ends at or after this time, or else the newest. */
void timeline_seek(struct timeline *timeline, uint64_t time_ns);
void timeline_clear(struct timeline *timeline);
