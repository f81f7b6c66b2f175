/* A diff as lines: for each column its value before, after, and the change. */
#pragma once

#include "compare/diff.h"
#include "table/change.h"

struct diff_sheet {
	const struct diff *diff;
	const struct glyphs *glyphs;
	int name_width;
	size_t first, end; /* the columns in sight */
};

/* With as many columns from `first` on as fit, and at least one. A width of 0 takes all. */
struct diff_sheet diff_sheet_new(const struct diff *diff, const struct glyphs *glyphs, int width, size_t first);
/* Each appends to an empty line. */
void diff_sheet_title(const struct diff_sheet *sheet, struct line *line);
void diff_sheet_columns(const struct diff_sheet *sheet, struct line *line);
void diff_sheet_header(const struct diff_sheet *sheet, struct line *line);
void diff_sheet_row(const struct diff_sheet *sheet, const struct diff_row *row, struct line *line);
/* "new" or "gone" where a side lacks the row, and else the percent. */
struct number diff_change_text(const struct diff_row *row, size_t column);
