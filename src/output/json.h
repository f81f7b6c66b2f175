/* A report as one line of JSON. docs/output.md has the fields. */
#pragma once

#include "base/json.h"
#include "frame/breakdown.h"
#include "metric/metric.h"

#define JSON_SCHEMA 1

struct findings_output;

/* `findings` may be NULL. */
void json_print(FILE *out, const struct report *report, const struct findings_output *findings);

/* How every object of this schema begins and ends. */
void json_begin_frame(struct json *json, uint64_t time_ns, uint64_t interval_ns, uint64_t wall_ns, enum view view);
void json_put_groups(struct json *json, const struct layout *layout, const metrics *bound);
void json_end_frame(struct json *json, const notices *list);
/* Those that it has. */
void json_put_breakdowns(struct json *json, const struct report *report, const struct breakdown_rows *rows,
                         const struct row *row);
