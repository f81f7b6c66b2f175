/* --compare --profile: the profiles of two commands' runs, and their diff. */
#pragma once

#include "compare/comparison.h"
#include "compare/profile_diff.h"

/* Zeroed is empty. */
struct run_profiles {
	VEC(struct frame *) runs[2]; /* with nothing but their profiles */
	struct diff_side sides[2];
	struct diff diff;
};

void run_profiles_add(struct run_profiles *profiles, size_t command, const struct frame *sum);
/* Makes the diff. It borrows the commands' names. */
int run_profiles_compare(struct run_profiles *profiles, const struct comparison *comparison,
                         const metric_defs *formulas, struct error *error);
void run_profiles_free(struct run_profiles *profiles);
