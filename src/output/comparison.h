/* A settled comparison of runs, and a diff of recordings, in each batch format. */
#pragma once

#include "compare/comparison.h"
#include "compare/diff.h"

#include <stdio.h>

/* comparison_table.c. Text is coloured if it goes to a terminal. */
void comparison_print_text(FILE *out, const struct comparison *comparison);
void comparison_print_markdown(FILE *out, const struct comparison *comparison);
/* comparison_export.c */
void comparison_print_json(FILE *out, const struct comparison *comparison);
void comparison_print_csv(FILE *out, const struct comparison *comparison, const char *separator);

/* diff.c */
void diff_print_text(FILE *out, const struct diff *diff);
void diff_print_markdown(FILE *out, const struct diff *diff);
void diff_print_json(FILE *out, const struct diff *diff);
void diff_print_csv(FILE *out, const struct diff *diff, const char *separator);
