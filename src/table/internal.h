/* The steps of table_build, in the order that they run. */
#pragma once

#include "table/table.h"

/* Two columns for each level of a tree, up to this many. */
#define TREE_DEPTH_DRAWN 32

/* Makes bands and columns for table->arrangement, each as wide as it needs to be at the least. */
void table_choose_columns(struct table *table);
void table_drop_columns(struct table *table);
/* Settles table->sort, and marks the columns that it goes by. */
void table_choose_sort(struct table *table);
/* Fills in the entries. */
void table_order_rows(struct table *table);
/* Turns sorted entries into a tree, and leaves out those that are not `wanted` and have no descendant that is. */
void table_nest_rows(struct table *table, bool *wanted);
/* Settles the widths. */
void table_fit(struct table *table);

/* The width of a line with all the columns. */
int table_full_width(const struct table *table);
/* All that a column's header and its band's title say of it, less the group's name. To be freed. */
char *table_column_label(const struct table *table, const struct column *column);
/* What a row's name column holds: tree lines, then the name. To be freed. */
char *table_name_text(const struct table *table, const struct entry *entry, int width);
