/* The /tmp/perf-PID.map in which a JIT names its code. It may be added to or written anew, even as the process ends. */
#pragma once

#include "symbol/symtab.h"

#include <stdio.h>
#include <sys/types.h>

struct jit_map;

/* While the process lives. Takes over a reference to the map of the process that it was forked from, or NULL. */
struct jit_map *jit_map_new(pid_t pid, struct jit_map *parent);
/* Both take NULL. */
struct jit_map *jit_map_ref(struct jit_map *map);
void jit_map_unref(struct jit_map *map);
/* Adds the address's function and gives its start, or is 0. The file is looked at once in a round. */
uint64_t jit_map_function(struct jit_map *map, uint64_t address, uint64_t round, struct functions *functions,
                          uint64_t *start);

/* How far a map has been read. Zeroed is not at all. */
struct jit_reading {
	long offset;
	uint64_t tail; /* a hash of the bytes before that */
};

/* Adds the lines that are new, later ones over earlier; with `to_the_end`, a last one without its newline too. */
void jit_map_read(struct symtab *table, FILE *in, struct jit_reading *reading, bool to_the_end);
