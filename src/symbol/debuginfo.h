/* A file's DWARF: which source line an address is on, and through which inlined functions. */
#pragma once

#include "symbol/source_lines.h"

struct debuginfo;

/* Takes over the descriptor, and reads nothing until a line is asked for. `built` is as for a source_line. */
struct debuginfo *debuginfo_open(int fd, uint64_t built);
/* Adds the address's line and its callers, and gives the innermost; or 0. Takes NULL. */
uint64_t debuginfo_line(struct debuginfo *debuginfo, uint64_t address, struct source_lines *known);
/* Why lines could not be read, once; or NULL. Takes NULL. */
const char *debuginfo_take_problem(struct debuginfo *debuginfo);
void debuginfo_close(struct debuginfo *debuginfo);
