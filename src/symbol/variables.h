/* The symbols of processes' global and static variables, such as a lock. */
#pragma once

#include "base/keyed.h"
#include "symbol/dso.h"

struct mapped_files {
	pid_t pid;
	VEC(struct mapping)
	mappings; /* ascending; what is no file's is there only where it follows a file, as .bss does */
};

/* Zeroed is ready. */
struct variables {
	KEYED(struct mapped_files, pid) processes;
	struct dsos dsos;
};

/* "table_lock", or within a large one "runtime+0x1a8"; to be freed. NULL where no symbol has the address. */
char *variables_name(struct variables *variables, pid_t pid, uint64_t address);
/* A process's maps are read once, until this is called. */
void variables_forget_maps(struct variables *variables);
void variables_free(struct variables *variables);
