/* The list of mounts, from the real kernel in a mount namespace of the test's own. */
#include "machine/mounts.h"

#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <cmocka.h>

#define ODD "/tmp/a - b\t\\040\nc"

static void assert_option(const struct mount *listed, const char *name, const char *expected)
{
	char *value = mount_option(listed, name);

	assert_string_equal(value ?: "(none)", expected);
	free(value);
}

static void odd_paths_are_whole_and_hidden_mounts_are_left_out(void **state)
{
	(void)state;
	if (unshare(CLONE_NEWNS))
		skip();
	assert_int_equal(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
	assert_int_equal(mount("none", "/tmp", "tmpfs", 0, "size=8k"), 0);
	assert_int_equal(mount("", "/tmp", "tmpfs", 0, "size=4k,mode=750"), 0);
	/* This gives its lines an optional field. */
	assert_int_equal(mount(NULL, "/tmp", NULL, MS_SHARED, NULL), 0);
	assert_int_equal(mkdir(ODD, 0700), 0);
	assert_int_equal(mount(ODD, ODD, NULL, MS_BIND, NULL), 0);

	mounts list = mounts_list("tmpfs");
	char *found = NULL;

	vec_each(listed, &list) {
		if (strncmp(listed->target, "/tmp", strlen("/tmp")) != 0)
			continue;
		mem_append(&found, "[%s on %s]", listed->root, listed->target);
		assert_option(listed, "size", "4k");
		assert_option(listed, "mode", "750");
		assert_option(listed, "siz", "(none)");
		assert_option(listed, "rw", "(none)");
	}
	assert_string_equal(found ?: "", "[/ on /tmp][/a - b\t\\040\nc on " ODD "]");
	free(found);
	mounts_free(&list);
	assert_int_equal(umount2("/tmp", MNT_DETACH) | umount2("/tmp", MNT_DETACH), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(odd_paths_are_whole_and_hidden_mounts_are_left_out) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
