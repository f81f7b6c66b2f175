/* The names of the functions in a profile. Costs refer to them by id, and so outlive the processes and files. */
#pragma once

#include "base/keyed.h"

#define FUNCTION_NAME_MAX 2048

/* In place of a name or of a file. */
#define UNKNOWN_NAME "[unknown]"
#define KERNEL_OBJECT "[kernel]"
#define JIT_OBJECT "[jit]"
/* The outermost frame of a stack that does not reach its thread's entry. */
#define TRUNCATED_NAME "[truncated]"

struct function {
	uint64_t id; /* odd; the same whenever the same name turns up in the same file */
	char *name;  /* demangled */
	char *path;
	const char *object; /* the last part of that */
	bool kept;
};

/* Zeroed is empty. */
struct functions {
	KEYED(struct function, id) all;
};

/* A C++ or Rust symbol as it was written, and any other less its version. To be freed. */
char *function_demangle(const char *symbol);

/* The name of a function that has only an unwind entry: "[postgres+0x4a30]". To be freed. */
char *function_name_by_address(const char *path, uint64_t start);
/* Whether it is such a name, or UNKNOWN_NAME. */
bool function_is_unnamed(const char *name);

/* In "step (parse.c) #2", the lengths of "step" and of "step (parse.c)". */
struct name_parts {
	size_t own, with_file;
};

struct name_parts function_name_parts(const char *name);

uint64_t function_id(const char *name, const char *path);
uint64_t functions_add(struct functions *functions, const char *name, const char *path);
/* NULL if it was never added, or has been swept. */
struct function *functions_find(const struct functions *functions, uint64_t id);
/* Forgets those that were not marked `kept` since the last sweep. */
void functions_sweep(struct functions *functions);
void functions_free(struct functions *functions);
