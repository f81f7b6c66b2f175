/* Why a row did not run, as lines: who is behind that, how long it waited, and in which calls. */
#pragma once

#include "table/cell.h"

/* Appends nothing unless waits or system calls are counted. Of the format, only the glyphs and `totals` matter. */
void wait_lines_add(lines *text, const struct report *report, const struct row *row, const struct cell_format *format,
                    int width);
/* The time in one kind of system call, over the divisor; marked where the cost of measuring is a part of it that
 * matters. */
struct number wait_lines_call_time(const struct report *report, const struct breakdown *call, uint64_t divisor);
