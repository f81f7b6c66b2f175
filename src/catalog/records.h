/* Reads a table's JSON one record at a time, so that a broken one takes no other with it. */
#pragma once

#include "base/notice.h"

struct json_object;

/* Gives NULL, or in static text why the record is of no use. The record is borrowed. */
typedef const char *record_visit(void *context, struct json_object *record);

/* Adds one notice at most. */
void records_read(const char *path, record_visit *visit, void *context, notices *faults);
/* A field's text; NULL where it is absent or empty. */
const char *record_field(struct json_object *record, const char *key);
