/* A report laid out as columns and ordered rows, ready to be turned into lines. It borrows the report. */
#pragma once

#include "table/cell.h"

#define TABLE_ANY_WIDTH 0

/* How core types share the table. */
enum arrangement {
	ARRANGE_SPLIT,   /* side by side; as ARRANGE_COMPACT where they do not fit */
	ARRANGE_COMPACT, /* merged members, then the share of time and the IPC on each type */
	ARRANGE_STACKED, /* a line for each type */
	ARRANGE_MERGED,
	ARRANGE_ONE_TYPE,
};

struct sort {
	struct column_id column; /* COLUMN_NONE: the view's own order. TYPE_ALL: the types' sum */
	bool reversed; /* numbers go from high to low, and ids and names from low to high, unless this is set */
};

struct table_options {
	struct cell_format format;
	int width;
	enum arrangement arrangement;
	int type;     /* for ARRANGE_ONE_TYPE */
	int id_width; /* at the least: that of the table before, so that the column never narrows */
	struct sort sort;
	const char *filter; /* part of a name, id, path, user or command line, in any case; or NULL */
	bool tree;
	bool is_listing;        /* of source: the rows keep their order */
	const uint64_t *closed; /* ids of the tree's rows whose descendants are hidden */
	size_t n_closed;
	bool busy_only;        /* leave out rows that did nothing */
	bool hides_kernel;     /* and kernel threads that did next to nothing, unless there is a filter */
	const strings *hidden; /* by table_column_name; may be NULL */
	const strings *shown;  /* the same, for those that would be left out for want of room */
};

/* The columns under one group header. */
struct band {
	char *title;
	bool countable;
};

struct column {
	struct column_id id;
	char *header;
	int band; /* -1 for identity columns, which come first */
	int width;
	bool sorted;
	int x, shown_width; /* after table_scroll; x is -1 out of sight */
};

/* A column that the user may show or hide. */
struct column_offer {
	const char *name; /* good as long as the report is */
	char *header;
	bool is_shown;
};

struct entry {
	const struct row *row;
	double key;      /* NaN sorts last, whichever way the rest goes */
	uint64_t weight; /* among equal keys, the heavier comes first */
	uint64_t rails;  /* in a tree, bit N: more rows follow at depth N + 1 under the same parent */
	int depth;
	bool has_children, closed;
};

struct table {
	const struct report *report;
	struct table_options options;
	enum arrangement arrangement; /* as it turned out */
	struct sort sort;             /* as it turned out: never by a column that has no values */
	int weight;                   /* as life_bar_weight gives it */
	int lines_per_row;
	VEC(struct band) bands;
	VEC(struct column) columns;
	size_t n_identity;
	size_t n_essential,
		n_answers; /* with those: the columns that should be in sight, and those before the inputs */
	bool is_tight;     /* typed members do not fit, so their metrics go first and their names are short */
	bool has_room_for_details;
	bool has_many_processes; /* in a view of threads, whose first then each go by their process's title */
	VEC(struct column_offer) offers;
	size_t kernel_rows_hidden;
	VEC(struct entry) entries; /* the total, the idle row if it leads, then the rest in order */
	size_t n_leading;          /* those first one or two */
	size_t hidden_left, hidden_right;
};

void table_build(struct table *table, const struct report *report, const struct table_options *options);
/* Places the columns, leaving out so many after the identity ones, or as many as make the last one show. */
void table_scroll(struct table *table, size_t hidden);
void table_free(struct table *table);

/* Sets arrangement and type from "split", "merge" or a core PMU's name. False, and split, for anything else. */
bool table_options_set_hybrid(struct table_options *options, const struct layout *layout, const char *hybrid);
/* Whether a member can be counted on a core type, or on any for TYPE_ALL. */
bool member_is_countable(const struct layout *layout, int member, int type);
/* Whether it is a time whose share of the interval is a metric. */
bool member_repeats_share(const struct report *report, int member);
/* Whether a filter keeps a row. */
bool table_filter_keeps(const struct report *report, const struct row *row, const char *filter, bool inner_ids);
/* How counts were put on rows, for a title: "by BPF". */
const char *table_source_words(const struct frame *frame);
/* The entry of a row, or INDEX_NONE. */
size_t table_find(const struct table *table, struct row_key key);
/* The column at a position on the line, or NULL. */
const struct column *table_column_at(const struct table *table, int x);
/* False for a column without values, and for one that the table does not have. */
bool table_can_sort(const struct table *table, struct column_id by);
/* What sorting by a column means. */
struct column_id table_sort_id(const struct column *column);
/* What the user calls a column: a member's or a metric's name, "cpu", "rss"... */
const char *table_column_name(const struct report *report, struct column_id id);
/* A column's header with its core type and group, where those tell it from others. To be freed. */
char *table_describe(const struct table *table, struct column_id id);

/* Each appends to an empty line. */
void table_group_line(const struct table *table, struct line *line);
void table_member_line(const struct table *table, struct line *line);
/* `part` counts up to lines_per_row. */
void table_row_line(const struct table *table, const struct entry *entry, int part, struct line *line);

/* The same table as a list, with a line for each cell: the row's identity, the value, and what it is of. */
void table_list_header(const struct table *table, struct line *line);
/* False, with nothing appended, for a cell that is not worth a line. */
bool table_list_line(const struct table *table, const struct entry *entry, const struct column *column,
                     struct line *line);
