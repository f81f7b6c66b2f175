/* The recording fuzzer's seeds, each with a few bytes changed: what the sanitizers see of it on every run. */
#include "../fuzz/recording.c" /* NOLINT(bugprone-suspicious-include) */

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define SEED_MAX (1 << 16)
#define MUTATIONS 150

static size_t read_seed(const char *path, uint8_t *data)
{
	FILE *file = fopen(path, "rbe");

	assert_non_null(file);

	size_t size = fread(data, 1, SEED_MAX, file);

	fclose(file);
	assert_in_range(size, 3, SEED_MAX - 1);
	return size;
}

/* Or the mutations would be turned away before they reached anything. */
static void assert_sound_profile(const uint8_t *data, size_t size)
{
	struct profiler *profiler = profiler_new(&(metric_defs){ 0 }, false);
	struct frame frame = { 0 };

	assert_true(profiler_load(profiler, &frame, &(struct frame_profile){ .bytes = (uint8_t *)data, .size = size },
	                          NULL));
	profiler_tick(profiler, AGEING_KEEP);
	assert_true(profiler_stats(profiler).samples > 0);
	profiler_close(profiler);
}

static void changed_seeds_do_no_harm(void **state)
{
	static uint8_t sound[SEED_MAX], changed[SEED_MAX];
	unsigned seed = 1;
	int profiles = 0;
	glob_t paths;

	(void)state;
	assert_int_equal(glob("tests/fuzz/recording/*", 0, NULL, &paths), 0);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		size_t size = read_seed(paths.gl_pathv[i], sound);

		if (wire_load(sound, 2) == 0 && ++profiles)
			assert_sound_profile(sound + 2, size - 2);
		for (int round = 0; round < (memcmp(sound, record_magic, 2) == 0 ? 4 : MUTATIONS); round++) {
			memcpy(changed, sound, size);
			for (int n = 0; n < round % 4; n++)
				changed[(size_t)rand_r(&seed) % size] ^= (uint8_t)(1 << rand_r(&seed) % 8);
			LLVMFuzzerTestOneInput(changed, size);
		}
	}
	globfree(&paths);
	assert_true(profiles >= 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(changed_seeds_do_no_harm) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
