/* The metrics of the vendors' tables as they are on this machine: for which core type, and where in the tree. */
#pragma once

#include "metric/metric.h"

/* Whether the tables have a top-down tree for a core type. Where they have none, the type gets the tree of sysfs. */
bool vendor_has_tree(const struct machine *machine, int type);
/* The deepest level that any core type has, in either tree; 0 for none. */
int vendor_tree_levels(const struct machine *machine);
/* One line on what the tables have for this CPU, to be freed. */
char *vendor_describe_tables(const struct machine *machine);

bool vendor_metric_is_for(const struct machine *machine, int type, const struct catalog_metric *metric);
/* The first of that name, in any letter case; or NULL. */
const struct catalog_metric *vendor_metric_find(const struct machine *machine, int type, const char *name);
/* By its own name, or by that of one of its groups. */
bool vendor_metric_is_called(const struct catalog_metric *metric, const char *name);
/* Whether it is in the top-down tree, and no deeper than this. */
bool vendor_metric_is_within(const struct machine *machine, int type, const struct catalog_metric *metric, int levels);
/* All but what takes linking. To be freed. */
struct metric_def vendor_metric_define(const struct machine *machine, int type, const struct catalog_metric *metric);
/* The first event that the tables name for locating it, or with `inherits` a node above it: see below. */
char *vendor_metric_sampled(const struct machine *machine, int type, const struct catalog_metric *metric,
                            bool inherits);
/* "NAME:MODIFIERS", to be freed; NULL unless it is an event of the tables that can sample. */
char *vendor_event_sampled(const struct machine *machine, int type, const char *name, bool is_precise);
