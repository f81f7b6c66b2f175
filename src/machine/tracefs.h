/* Tracepoints and their ids. */
#pragma once

#include "machine/machine.h"

/*
 * A descriptor of tracefs's `events` folder; -EACCES where it is closed to this user, -ENOENT where it is not mounted.
 * With the privilege for it, an unmounted tracefs is reached through a mount that nobody else can see.
 */
int tracefs_open(const struct machine *machine);
/* The "system:name" of each tracepoint that matches both shell patterns, sorted. */
strings tracefs_match(int events, const char *system, const char *name);
int tracefs_read_id(int events, const char *tracepoint, uint64_t *id);
/* Those that a filter can name, with commas between them; to be freed. */
char *tracefs_read_fields(int events, const char *tracepoint);
/* Where a field is in a sample's raw data; or -ENOENT. */
long tracefs_field_offset(int events, const char *tracepoint, const char *field);
