/* A diff whose rows are functions, with their own costs before and after. */
#pragma once

#include "compare/diff.h"
#include "profile/profiler.h"

/*
 * The profiles have had their tick, and their functions are matched for good. Runs give means, and changes that are
 * tested. The formulas are the user's.
 */
int profile_diff_build(struct diff *diff, const struct diff_side sides[2], bool wants_totals,
                       const metric_defs *formulas, struct error *error);
/* What a side's costs are multiplied by: for a rate, or for a mean. */
double profile_diff_scale(const struct diff *diff, int side);
/* The column that the rows are sorted by if that is a member's, or else the first that is. */
const struct diff_column *profile_diff_member(const struct diff *diff);
/* The functions whose significant changes in a column go furthest one way, in words; or NULL. To be freed. */
char *profile_diff_culprits(const struct diff *diff, const char *column, int sign);
