/* Turns a perf.data file into a recording, so that all that can be done with one works on it. */
#pragma once

#include "base/notice.h"
#include "record/record.h"

/*
 * `interval_ns` may be 0, for a tenth of a second at first and then a second. Damage is no failure while any sample is
 * left: it is added to the notices.
 */
int perf_data_import(const char *path, struct record_writer *writer, uint64_t interval_ns, notices *damage,
                     struct error *error);
