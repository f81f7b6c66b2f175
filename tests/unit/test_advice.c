/* What is said of a refusal whose errno does not tell its cause. */
#include "event/perf.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/personality.h>
#include <sys/resource.h>

#include <cmocka.h>

static void locked_memory_is_blamed_for_bpf_on_old_kernels_only(void **unused)
{
	struct error error;

	(void)unused;
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 65536, 65536 }), 0);
	assert_int_equal(perf_fail_bpf(&error, -EPERM), -EIO);
	assert_non_null(strstr(error.text, strerror(EPERM)));

	/* From here on the kernel calls itself 2.6. */
	assert_int_not_equal(personality(UNAME26), -1);
	perf_fail_bpf(&error, -EPERM);
	assert_non_null(strstr(error.text, "RLIMIT_MEMLOCK, which is 64 KiB"));
	perf_fail_bpf(&error, -EINVAL);
	assert_non_null(strstr(error.text, strerror(EINVAL)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(locked_memory_is_blamed_for_bpf_on_old_kernels_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
