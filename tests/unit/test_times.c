/* Which of a task's totals in /proc stand for the scope, on a child of this test. */
#include "source/shared/times.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define ASLEEP_NS (50 * NS_PER_MS)
#define UNUSED_USER 54321

/* What is shown of a newborn that has slept, and has a gap of unknown length in one slice with a known one. */
static uint64_t blocked_time_in(struct scope *scope)
{
	struct layout *layout = layout_new();

	layout_add_group(layout, "waits", GROUP_SOFTWARE,
	                 &(struct member){ .name = "blocked_time", .kind = MEMBER_BLOCKED_TIME }, 1);

	struct source_context context = { .setup = { .scope = scope, .layout = layout },
		                          .task_names = task_names_new(scope, VIEW_THREAD, false) };
	struct times *times = times_new(&context, SOURCE_THREAD);
	struct frame *frame = frame_new(layout, SOURCE_THREAD);
	pid_t child = fork();
	struct slice_key key = task_slice((struct task_id){ .pid = child, .tid = child });

	if (!child)
		_exit(raise(SIGSTOP));
	assert_true(child > 0);
	waitpid(child, NULL, WUNTRACED);
	usleep(ASLEEP_NS / NS_PER_US);
	frame->interval_ns = 100 * NS_PER_SECOND;
	key.flags = SLICE_MISSED;
	frame_add_unwatched(frame, key, 1);
	frame_add_unwatched(frame, key, NS_PER_MS);
	times_fill(times, frame);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	uint64_t ns = 0;

	vec_each(slice, &frame->slices)
		ns += slice->key.pid == child && !slice->key.flags ? slice_counts(frame, slice)[0] : 0;
	frame_unref(frame);
	times_free(times);
	task_names_free(context.task_names);
	layout_unref(layout);
	return ns;
}

static void a_newborn_s_whole_life_is_the_machine_s(void **unused)
{
	(void)unused;
	assert_true(blocked_time_in(&(struct scope){ .all = true }) > 0);
}

static void one_that_may_have_entered_the_scope_brings_no_time_with_it(void **unused)
{
	(void)unused;
	assert_int_equal(blocked_time_in(&(struct scope){ .has_user = true, .user = UNUSED_USER }), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_newborn_s_whole_life_is_the_machine_s),
		cmocka_unit_test(one_that_may_have_entered_the_scope_brings_no_time_with_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
