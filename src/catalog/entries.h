/* From the JSON files of one CPU's folder to its events and metrics. */
#pragma once

#include "catalog/catalog.h"

#define CATALOG_FAULTS_MAX 16

/* `arch` is the folder with the architecture's standard entries. A fault costs only the entries concerned. */
void catalog_read_entries(struct catalog *catalog, const char *arch, notices *faults);
/* The metrics that `tables`, the folder of all architectures, has for every CPU, but for names that are taken. */
void catalog_read_common(struct catalog *catalog, const char *tables, notices *faults);
void catalog_free_entries(struct catalog *catalog);

/* Of the byte-order mark that an editor may have put first. */
static inline size_t catalog_mark_length(const char *text)
{
	return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}
