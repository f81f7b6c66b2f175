/* Finds the escape sequences that curses did not know, and so handed on as if each byte had been typed. */
#pragma once

#include "ui/terminal/terminal.h"

#define ESCAPE_UNFINISHED SIZE_MAX

/* How many of these inputs make up a sequence that starts with the first: 0 if none does, or ESCAPE_UNFINISHED. */
size_t escape_length(const struct input *at, size_t n);
