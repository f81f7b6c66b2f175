/* A report as CSV: one line for each row, group, PMU entry and member. docs/output.md has the columns. */
#pragma once

#include "metric/metric.h"

#include <stdio.h>

void csv_print_header(FILE *out, const char *separator);
void csv_print(FILE *out, const struct report *report, const char *separator);
