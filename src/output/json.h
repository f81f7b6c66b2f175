/* A report as one line of JSON. docs/output.md has the fields. */
#pragma once

#include "metric/metric.h"

#include <stdio.h>

#define JSON_SCHEMA 1

void json_print(FILE *out, const struct report *report);

/* The values of "groups" and "notices", for other objects of the same schema. */
void json_put_groups(FILE *out, const struct layout *layout);
void json_put_notices(FILE *out, const notices *list);
