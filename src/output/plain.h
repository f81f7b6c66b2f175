/* A report as a text table, with the screen's columns and no limit on its width. */
#pragma once

#include "metric/metric.h"
#include "table/line.h"

#include <stdio.h>

struct plain_options {
	const char *hybrid;    /* "split", "merge", a core PMU's name; NULL is split */
	int td_level;          /* each row's top-down tree, down to here; 0: none */
	bool totals;           /* what was counted in the whole report, to the last digit, rather than per second */
	bool details;          /* of each row's waits, after the table */
	const bool *estimates; /* of a profile, by member within the group: marked with ~; or NULL */
	size_t rows_max;       /* beside the total; 0: all */
};

/* Writes a line less its last spaces, and empties it. */
void plain_put_line(FILE *out, struct line *line);
/* The same, but on a terminal what is good or bad has its colour, unless NO_COLOR is set. */
void plain_put_coloured(FILE *out, struct line *line);
/* The errors of the total row, in a sentence to be freed; NULL if nothing there is scaled. */
char *plain_describe_errors(const struct report *report);
/* A title, headers and the rows, less tasks and cgroups that did nothing. Many events get a line each. */
void plain_print(FILE *out, const struct report *report, const struct plain_options *options);
