/* A command line in the room that there is for it. */
#pragma once

#include "table/glyphs.h"

/*
 * Printable, and to be freed. The program loses its folder. If it is still too long and names files, the arguments
 * before those are cut first, so that one cc1 can be told from the next.
 */
char *command_shorten(const char *command, int width, const struct glyphs *glyphs);
