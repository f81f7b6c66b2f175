/* The four top-down shares of a row, drawn as one stacked bar. */
#pragma once

#include "table/cell.h"

#define TOPDOWN_SHARES 4

/* Its place in the bar, or -1: also where its group lacks one of the others. */
int topdown_share_of(const metrics *bound, const struct metric *metric);
/* For a COLUMN_BAR. Appends nothing unless all four are known. */
void topdown_bar_add(struct line *line, const struct report *report, const struct row *row, struct column_id column,
                     const struct glyphs *glyphs, int width);
