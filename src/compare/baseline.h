/* A baseline: the JSON of earlier runs, read back as the reference. */
#pragma once

#include "compare/comparison.h"

#define COMPARISON_SCHEMA 1

/* Of several commands it takes the one that is the comparison's first, or else the file's first. */
int baseline_read(struct comparison *comparison, const char *path, struct error *error);
