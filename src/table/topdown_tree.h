/* One row's top-down tree as lines: the nodes down the page, and the core types side by side. */
#pragma once

#include "metric/topdown.h"
#include "table/table.h"

struct topdown_sheet {
	const struct report *report;
	const struct row *row; /* NULL: the nodes have no values */
	const struct glyphs *glyphs;
	int first_type, n_types; /* the first may be TYPE_ALL */
	int label_width, type_width;
	const strings *paths; /* by core type: those of topdown_follow */
};

/* Of the options, only the width, the glyphs and the arrangement matter. */
struct topdown_sheet topdown_sheet_new(const struct report *report, const struct row *row,
                                       const struct table_options *options, const strings *paths);
/* Both append to an empty line. */
void topdown_sheet_header(const struct topdown_sheet *sheet, const char *title, struct line *line);
void topdown_sheet_node(const struct topdown_sheet *sheet, const struct topdown_node *node, struct line *line);
