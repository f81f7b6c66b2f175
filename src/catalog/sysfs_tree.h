/* The top-down tree of a core that has none in the tables, from the events that Intel's driver names in sysfs. */
#pragma once

#include "catalog/catalog.h"

/* Appends its nodes, each with `sysfs_event` set. */
void catalog_add_sysfs_tree(struct catalog *catalog);
