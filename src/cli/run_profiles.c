#include "cli/run_profiles.h"

#include <errno.h>

void run_profiles_add(struct run_profiles *profiles, size_t command, const struct frame *sum)
{
	struct frame *run = *vec_push(&profiles->runs[command]) = frame_new(sum->layout, sum->source);

	vec_each(stored, &sum->profiles)
		frame_add_profile(run, stored->bytes, stored->size);
}

int run_profiles_compare(struct run_profiles *profiles, const struct comparison *comparison,
                         const metric_defs *formulas, struct error *error)
{
	for (int at = 0; at < 2; at++) {
		struct profiler *profiler = profiler_new(formulas, false);

		vec_each(run, &profiles->runs[at])
			vec_each(stored, &(*run)->profiles)
				profiler_load(profiler, *run, stored, NULL);
		profiler_tick(profiler, AGEING_KEEP);
		profiles->sides[at] = (struct diff_side){ comparison->commands.at[at].name, profiler_elapsed(profiler),
			                                  .profiler = profiler, .runs = profiles->runs[at].at,
			                                  .n_runs = profiles->runs[at].n };
		if (!profiler_layout(profiler))
			return error_set(error, EIO, "%.200s has had no whole run to compare",
			                 profiles->sides[at].path);
	}

	int status = profile_diff_build(&profiles->diff, profiles->sides, true, formulas, error);

	notices_extend(&profiles->diff.notices, &comparison->notices);
	return status;
}

void run_profiles_free(struct run_profiles *profiles)
{
	diff_free(&profiles->diff);
	for (int at = 0; at < 2; at++) {
		profiler_close(profiles->sides[at].profiler);
		vec_each(run, &profiles->runs[at])
			frame_unref(*run);
		vec_free(&profiles->runs[at]);
	}
}
