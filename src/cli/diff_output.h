/* A diff in batch mode, whether of recordings or of two commands' profiles. */
#pragma once

#include "cli/run.h"
#include "compare/diff.h"

/* Both give the status to exit with. */
int diff_print(const struct diff *diff, struct output *output, const struct options *options);
int diff_judge_strictly(const struct diff *diff);
