/* The steps of table_build, in the order that they run. */
#pragma once

#include "table/table.h"
#include "table/topdown_bar.h"

/* Two columns for each level of a tree, up to this many. */
#define TREE_DEPTH_DRAWN 32
#define HEADER_WIDTH_MAX 48
/* It is chosen like a column, though it is a part of the name. */
#define COLUMN_ARGUMENTS "arguments"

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

/* A table of counts in a terminal; else it is batch output, or a profile. */
static inline bool table_is_for_screen(const struct table *table)
{
	return table->options.width != TABLE_ANY_WIDTH && table->report->frame;
}

/* identity.c */
void table_choose_identity(struct table *table);
bool table_shows_commands(const struct table *table);

/* columns.c. Adding gives false for a column that the user has hidden. */
bool table_add_column(struct table *table, struct column_id id, const char *header, int width);
void table_offer_column(struct table *table, const char *name, const char *header, bool is_shown);
bool table_lists(const strings *names, const char *name);
bool table_hides(const struct table *table, const char *name);
bool table_leads_with_answers(const struct table *table, int group);
bool group_is_countable(const struct layout *layout, int group, int type);

/* headers.c. The texts are to be freed. */
bool table_is_system_wide(const struct table *table, int group);
char *table_band_title(const struct table *table, int index, int type);
/* For the columns from `first` to the last. */
char *table_answer_title(const struct table *table, int index, int type, const struct column *first);
char *table_member_header(const struct table *table, int index, int type, bool is_short);

/* The width of a line with so many of the columns. */
int table_width_of(const struct table *table, size_t n_columns);
/* All that a column's header and its band's title say of it, less the group's name. To be freed. */
char *table_column_label(const struct table *table, const struct column *column);
/* What a row's name column holds: tree lines, then the name. To be freed. */
char *table_name_text(const struct table *table, const struct entry *entry, int width);
