/* When a process lived within a command's run, as a bar. */
#pragma once

#include "table/cell.h"

/* The member by which a command's totals are sorted, beside their bars; or -1 where a table has no bars. */
int life_bar_weight(const struct report *report, const struct cell_format *format);
/* So many columns, to be freed. It is blank for a row that is no one process. */
char *life_bar_text(const struct report *report, const struct row *row, const struct glyphs *glyphs, int width);
