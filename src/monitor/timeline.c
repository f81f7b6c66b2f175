#include "monitor/timeline.h"

void timeline_push(struct timeline *timeline, struct frame *frame, bool hold)
{
	timeline->behind = hold && timeline->frames.n ? timeline->behind + 1 : 0;
	*vec_push(&timeline->frames) = frame;
	timeline->bytes += frame_bytes(frame);
	while (timeline->frames.n > timeline->most || timeline->bytes > TIMELINE_BYTES) {
		size_t oldest = timeline->behind == timeline->frames.n - 1;

		if (oldest >= timeline->frames.n - 1)
			return;
		timeline->bytes -= frame_bytes(timeline->frames.at[oldest]);
		timeline->behind -= oldest;
		frame_unref(timeline->frames.at[oldest]);
		vec_remove(&timeline->frames, oldest);
	}
}

struct frame *timeline_frame(const struct timeline *timeline, size_t back)
{
	size_t available = timeline->frames.n - timeline->behind;

	return back < available ? timeline->frames.at[available - 1 - back] : NULL;
}

struct frame *timeline_newest(const struct timeline *timeline)
{
	return timeline->frames.n ? timeline->frames.at[timeline->frames.n - 1] : NULL;
}

void timeline_seek(struct timeline *timeline, uint64_t time_ns)
{
	timeline->behind = 0;
	while (timeline_frame(timeline, 1) && timeline_frame(timeline, 1)->time_ns >= time_ns)
		timeline->behind++;
}

void timeline_clear(struct timeline *timeline)
{
	vec_each(frame, &timeline->frames)
		frame_unref(*frame);
	vec_free(&timeline->frames);
	timeline->bytes = timeline->behind = 0;
}
