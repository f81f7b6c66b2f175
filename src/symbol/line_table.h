/*
 * One unit's table of lines. libdw's own sorts all rows by address, so that those of code which the linker dropped,
 * and left at address 0, fall among those of the code that is there.
 */
#pragma once

#include "base/mem.h"

struct line_row {
	uint64_t address;
	uint32_t file, number;
	uint32_t order; /* of several rows at one address the last holds; 0 ends a stretch of code */
};

typedef VEC(struct line_row) line_table;

/* From the unit's program in .debug_line, less the sequences that start below `first_code`. */
line_table line_table_read(const uint8_t *program, size_t size, uint64_t first_code);
/* Or NULL. */
const struct line_row *line_table_find(const line_table *table, uint64_t address);
