/* The files that profiled processes have mapped, each loaded once however many share it. */
#pragma once

#include "symbol/build_id.h"
#include "symbol/elf_file.h"

#include <sys/stat.h>

struct dso {
	char *path;
	uint64_t inode; /* as its mappings have it */
	struct stat status;
	struct elf_file elf_file;
	unsigned idle; /* sweeps since it was last in use; its users reset this */
};

/* Zeroed is empty. */
struct dsos {
	VEC(struct dso *) all;
	bool wants_cfi, debuginfod, wants_variables;
	bool is_of_this_kernel; /* for dsos_find_by_build_id: so the vDSO is ours, which perf may give no id */
};

/* A stretch of a process's memory that holds code. */
struct mapping {
	uint64_t start, end, offset;
	uint64_t inode; /* 0: no file, as for what a JIT wrote */
	char *path;
	struct build_id build_id; /* in a file of perf's */
	bool sought;
	struct dso *dso; /* borrowed; NULL until it is sought, and if it cannot be found */
};

/* The very file that the process mapped: never another that has the same path now, or here. NULL if there is none. */
struct dso *dsos_find(struct dsos *dsos, pid_t pid, const struct mapping *mapping);
/* For a mapping that was recorded elsewhere, or long ago: a file with its build id; or NULL. */
struct dso *dsos_find_by_build_id(struct dsos *dsos, const struct mapping *mapping);
/* Drops those that have been idle for a while. */
void dsos_sweep(struct dsos *dsos);
void dsos_free(struct dsos *dsos);
