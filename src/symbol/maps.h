/* Where each process has its code, kept in step with the kernel's records of mmap, fork and exec. */
#pragma once

#include "base/index.h"
#include "symbol/dso.h"

struct space {
	pid_t pid;
	VEC(struct mapping) mappings; /* ascending, and apart */
	bool used;                    /* since the last sweep */
	bool may_be_stale;            /* records were lost */
	struct symtab jit;
	long jit_offset;
	uint64_t jit_round; /* when the map was last read */
};

/* Zeroed is empty. */
struct spaces {
	VEC(struct space *) all;
	struct index index;
};

/* One that is not known yet is read from /proc. */
struct space *spaces_get(struct spaces *spaces, pid_t pid);
/* For a process whose records did not reach us until now. */
void spaces_reread(struct spaces *spaces, pid_t pid);
void spaces_fork(struct spaces *spaces, pid_t parent, pid_t child);
void spaces_exec(struct spaces *spaces, pid_t pid);
void spaces_doubt(struct spaces *spaces);
/* Drops the spaces of processes that have gone, and marks the others' objects as in use. */
void spaces_sweep(struct spaces *spaces);
void spaces_free(struct spaces *spaces);

/* Copies the mapping, over whatever was at its addresses. */
void space_map(struct space *space, const struct mapping *mapping);
struct mapping *space_find(struct space *space, uint64_t address);
