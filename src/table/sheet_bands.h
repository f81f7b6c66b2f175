/* A sheet with bands, as lines: the subjects' names, and as many of their results as fit beside them. */
#pragma once

#include "table/sheet.h"

struct sheet_bands {
	struct sheet sheet;
	int name_width;
	size_t first, end, n; /* the results in sight, and how many there are */
};

/* With as many results from `first` on as fit, and at least one. A width of 0 takes all. */
struct sheet_bands sheet_bands_new(struct sheet sheet, int width, size_t first);
/* Each appends to an empty line. */
void sheet_bands_labels(const struct sheet_bands *bands, struct line *line);
void sheet_bands_header(const struct sheet_bands *bands, struct line *line);
void sheet_bands_subject(const struct sheet_bands *bands, size_t subject, struct line *line);
