/* Adding intervals up. */
#include "frame/sum.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void test_a_task_that_is_listed_again_after_its_exit_keeps_what_was_known(void **state)
{
	struct layout *layout = layout_new();
	struct frame *first = frame_new(layout, SOURCE_BPF), *second = frame_new(layout, SOURCE_BPF), *sum = NULL;
	struct task_id id = { 7, 7, 1, 1 };

	(void)state;
	*frame_add_task(first, id) = (struct task){ .id = id,
		                                    .ppid = 3,
		                                    .exited = true,
		                                    .info = process_info_new(mem_strdup("me"), mem_strdup("cc a.c")),
		                                    .origin = { 3, 1001, 1001 } };
	frame_add_task(second, id)->exited = true;
	frame_sum_add(&sum, first, EXITED_KEPT);
	frame_sum_add(&sum, second, EXITED_KEPT);

	const struct task *task = frame_task(sum, id);

	assert_non_null(task->info);
	assert_string_equal(task->info->command, "cc a.c");
	assert_int_equal(task->ppid, 3);
	assert_memory_equal(&task->origin, &first->tasks.at->origin, sizeof(task->origin));
	frame_unref(first);
	frame_unref(second);
	frame_unref(sum);
	layout_unref(layout);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_task_that_is_listed_again_after_its_exit_keeps_what_was_known),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
