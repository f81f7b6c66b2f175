/* Who is behind a row's waits, as lines: whom it waits for, two links deep, and who took its CPU. */
#pragma once

#include "frame/wait_chain.h"
#include "table/cell.h"

/* Of the format, only the glyphs and `totals` matter. */
void cause_lines_add(lines *text, const struct report *report, const struct row *row, const struct cell_format *format,
                     int width);
/* The first thread in the frame that those lines say it waits for; or NULL. */
const struct task *cause_lines_target(const struct report *report, const struct row *row);
