/* What JSON and CSV have in common: which rows they hold, in what order, and how numbers are written. */
#pragma once

#include "base/json.h"
#include "metric/metric.h"

#include <stdio.h>

typedef VEC(const struct row *) export_rows;

/* CPUs by number; anything else busiest first, without those that did nothing. --sort overrides the order. */
export_rows export_choose_rows(const struct report *report);
/* The core types that get an entry after TYPE_ALL: none unless there are several. */
int export_types(const struct layout *layout);
/* A tid, a CPU, a cgroup's inode... */
uint64_t export_id(const struct row *row);
/* "all", or the core PMU. */
const char *export_pmu(const struct layout *layout, int type);
/* "uk", "u" or "k". */
const char *export_modes(const struct member *member);

/* Each writes `null` where there is no number. */
void export_put_raw(FILE *out, const struct count *count, const char *null);
void export_put_value(FILE *out, const struct count *count, const struct member *member, const char *null);
void export_put_error(FILE *out, const struct count *count, const struct member *member, const char *null);
void export_put_real(FILE *out, double number, const char *null);
/* A CSV header, from names with spaces between them. */
void export_put_header(FILE *out, const char *names, const char *separator);
/* Their texts, under "notices". */
void export_put_notices(struct json *json, const notices *list);
