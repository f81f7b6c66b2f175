/* The bound on frames kept for rewinding, and the frame on show. */
#include "monitor/timeline.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void push(struct timeline *timeline, uint64_t time_ns, int tasks, bool hold)
{
	struct layout *layout = layout_new();
	struct frame *frame = frame_new(layout, SOURCE_BPF);

	frame->time_ns = time_ns;
	for (int tid = 1; tid <= tasks; tid++)
		frame_add_task(frame, (struct task_id){ .pid = 1, .tid = tid });
	timeline_push(timeline, frame, hold);
	layout_unref(layout);
}

static void the_frame_on_show_outlasts_the_bound(void **unused)
{
	struct timeline timeline = { .most = 4 };

	(void)unused;
	for (uint64_t time_ns = 1; time_ns <= 20; time_ns++)
		push(&timeline, time_ns, 0, time_ns > 6);
	assert_int_equal(timeline.frames.n, 4);
	assert_int_equal(timeline_frame(&timeline, 0)->time_ns, 6);
	assert_null(timeline_frame(&timeline, 1));
	timeline_seek(&timeline, 19);
	assert_int_equal(timeline_frame(&timeline, 0)->time_ns, 19);
	assert_int_equal(timeline_frame(&timeline, 1)->time_ns, 18);
	push(&timeline, 21, 0, false);
	assert_int_equal(timeline_frame(&timeline, 0)->time_ns, 21);
	timeline_clear(&timeline);
}

static void large_frames_are_bounded_by_their_bytes(void **unused)
{
	struct timeline timeline = { .most = TIMELINE_FRAMES };

	(void)unused;
	for (uint64_t time_ns = 1; time_ns <= 20; time_ns++)
		push(&timeline, time_ns, 20000, false);
	assert_in_range(timeline.frames.n, 2, 19);
	assert_in_range(timeline.bytes, TIMELINE_BYTES / 2, TIMELINE_BYTES);
	timeline_clear(&timeline);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_frame_on_show_outlasts_the_bound),
		cmocka_unit_test(large_frames_are_bounded_by_their_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
