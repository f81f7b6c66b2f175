/* The container: perf's file format and its pipe format, compressed or not. It gives the kernel's records. */
#pragma once

#include "base/error.h"
#include "perfdata/facts.h"

/* One of perf's own, and the only one that is handed on: no later record is older than the round before this. */
#define RECORD_FINISHED_ROUND 68

struct perf_file;

/* Whether the path, or "-", starts as perf's files do. It waits so long for a pipe, -1 for ever, and takes nothing. */
bool perf_file_recognise(const char *path, int patience_ms);
/* Close it either way. The facts are borrowed. In the pipe format they arrive before the first of the kernel's records.
 */
int perf_file_open(struct perf_file **opened, const char *path, struct perf_facts *facts, struct error *error);
/* Aligned, whole, and good until the next call; NULL at the end. */
const struct perf_event_header *perf_file_next(struct perf_file *file);
/* For messages, with its quotes. */
const char *perf_file_name(const struct perf_file *file);
/* The first thing that was found wrong, to follow the name; or NULL. */
const char *perf_file_damage(const struct perf_file *file);
void perf_file_close(struct perf_file *file);
