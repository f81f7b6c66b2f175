/* Where each process has its code, kept in step with the kernel's records of mmap, fork and exec. */
#pragma once

#include "base/index.h"
#include "machine/procfs.h"
#include "symbol/dso.h"
#include "symbol/jit_map.h"

struct maps {
	pid_t pid;
	VEC(struct mapping) mappings; /* ascending, and apart */
	bool used;                    /* since the last sweep */
	bool may_be_stale;            /* records were lost */
	unsigned changes_ahead;       /* execs, and births with its id, whose records have yet to be followed */
	bool denied;                  /* /proc would not show what was mapped before our records began */
	bool is_jvm, jvm_options_sought, jvm_keeps_frame_pointers;
	char name[PROC_NAME_SIZE];        /* of the process; or empty */
	pid_t forked_from;                /* before our records began, with no exec since; or 0 */
	struct jit_map *jit, *parent_jit; /* or NULL; the second until the first is wanted */
};

/* Zeroed is empty. */
struct maps_table {
	VEC(struct maps *) all;
	struct index index;
	bool is_recorded; /* its processes are not this machine's of today, so /proc and /tmp say nothing of them */
};

/* One that is not known yet is read from /proc. */
struct maps *maps_table_get(struct maps_table *maps_table, pid_t pid);
/* For a process whose records did not reach us until now. */
void maps_table_reread(struct maps_table *maps_table, pid_t pid);
/* An exec or a birth with that id is on its way, so until then /proc shows another program. */
void maps_table_expect_change(struct maps_table *maps_table, pid_t pid);
void maps_table_fork(struct maps_table *maps_table, pid_t parent, pid_t child);
void maps_table_exec(struct maps_table *maps_table, pid_t pid);
void maps_table_mark_stale(struct maps_table *maps_table);
/* Drops the maps of processes that have gone, and marks the others' DSOs as in use. */
void maps_table_sweep(struct maps_table *maps_table);
void maps_table_free(struct maps_table *maps_table);

/* From a line of /proc/PID/maps, which then holds the path. Returns whether it is code. */
bool mapping_parse(struct mapping *mapping, char *line);
/* Copies the mapping, over whatever was at its addresses. */
void maps_map(struct maps *maps, const struct mapping *mapping);
struct mapping *maps_find(struct maps *maps, uint64_t address);
/* Whether its code may be in a JIT's map. */
bool mapping_is_jit(const struct mapping *mapping);
/* That of the process, which leads on to those of the processes whose code it has by fork. */
struct jit_map *maps_table_jit(struct maps_table *maps_table, struct maps *maps);
/* Most do. Java's does only when it is told to. */
bool maps_jit_keeps_frame_pointers(const struct maps_table *maps_table, struct maps *maps);
