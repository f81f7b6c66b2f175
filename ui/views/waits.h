/* The part of the details that says why a row did not run: who took its CPU, how long it waited, and in which calls. */
#pragma once

#include "ui/state.h"

/* Appends nothing unless waits or system calls are counted. */
void waits_describe(const struct ui *ui, const struct report *report, const struct row *row, lines *text);
