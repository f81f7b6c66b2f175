/* What a column means, for the screen's help. */
#pragma once

#include "table/cell.h"

/* A sentence or two, with what is good and bad where that can be said. To be freed; NULL if it needs no words. */
char *column_help(const struct report *report, struct column_id column);
