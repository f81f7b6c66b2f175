/* The note by which a file is known to be the one that was sampled. */
#pragma once

#include "base/mem.h"

#define BUILD_ID_SIZE 20 /* perf keeps no more */

/* Zeroed is none. A shorter one is padded with zeros. */
struct build_id {
	uint8_t bytes[BUILD_ID_SIZE];
	uint8_t size;
};

struct build_id build_id_from(const void *bytes, size_t size);
/* Takes -1. */
struct build_id build_id_of_file(int fd);
struct build_id build_id_of_kernel(void);
/* False where either is none. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);
/* Opens the copy that `perf record` has kept in its cache: "elf", "vdso" or "kallsyms". Or -1. */
int build_id_open_cached(const struct build_id *id, const char *kind);
