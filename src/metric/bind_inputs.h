/* One definition against a layout: what its names stand for, and in which groups its inputs are. */
#pragma once

#include "metric/metric.h"

/* In place of a group: */
#define ANY_GROUP (-1)

/* Links its formula, or its threshold, as it is on one core type. */
int bind_link(struct expr *linked, const struct metric_def *def, const char *text, const struct layout *layout,
              const metric_defs *defs, int type, struct error *error);
/* Whether its inputs were packed, or would have to be. */
bool bind_needs_packing(const struct expr *linked);

/*
 * Each sets `members` and `crosses_groups`, and gives the group that the metric stands under; or -1 if an input is
 * missing. The first takes the inputs from one group, or ANY_GROUP. The second takes them from as few as it can, among
 * those that count on the core type.
 */
int bind_to_group(struct bound_expr *bound, const struct layout *layout, int group);
int bind_to_fewest(struct bound_expr *bound, const struct layout *layout, int type);
/* Fills in all that comes from the definition. */
void bind_describe(struct bound_expr *bound, const struct metric_def *def, const struct layout *layout,
                   const metric_defs *defs);

/* A bit for each core type that can count all its members. */
unsigned bound_supported_types(const struct bound_expr *bound, const struct layout *layout);
void bound_free(struct bound_expr *bound);
