/* The source lines in a profile, or where there are none, ranges of addresses. Like functions, they go by id. */
#pragma once

#include "base/keyed.h"

#define INLINED_DEPTH_MAX 64

/* Its texts are any bytes. It has a file or a range. */
struct source_line {
	uint64_t id;     /* never 0 */
	uint64_t caller; /* the line at which its function was inlined; or 0 */
	char *function;  /* that inlined one; else NULL */
	char *file, *range;
	uint64_t number; /* of the line, which is 0 for code that is on none; or the range's first address */
	uint64_t built;  /* when the program was made, in seconds from the epoch */
	bool kept;
};

/* Zeroed is empty. */
struct source_lines {
	KEYED(struct source_line, id) all;
};

/* The same for one line, wherever its function was inlined. */
uint64_t source_line_hash(const struct source_line *line);
struct source_line source_line_copy(const struct source_line *line);
void source_line_free(struct source_line *line);

/* Copies it, and gives it its id. */
uint64_t source_lines_add(struct source_lines *all, const struct source_line *line);
/* NULL for 0, and for one that has been swept. */
struct source_line *source_lines_find(const struct source_lines *all, uint64_t id);
/* Spares a line and its callers in the next sweep. */
void source_lines_keep(struct source_lines *all, uint64_t id);
void source_lines_sweep(struct source_lines *all);
void source_lines_free(struct source_lines *all);
