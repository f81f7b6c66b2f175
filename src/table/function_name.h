/* A function's name in the room that there is for it. */
#pragma once

/*
 * Printable, and to be freed. What tells functions apart comes last in C++ and Rust, so template arguments go first,
 * then parameters, then the start. `cut` marks each place. Any other name may still be too long.
 */
char *function_name_shorten(const char *name, int width, const char *cut);
