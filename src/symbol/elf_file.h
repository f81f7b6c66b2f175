/* What an ELF file says about its code: where it is loaded, its functions, and how to unwind through them. */
#pragma once

#include "symbol/symtab.h"

struct segment {
	uint64_t offset, size, address;
};

/* Zeroed, it knows nothing. */
struct image {
	VEC(struct segment) segments;
	struct symtab symtab;
	struct cfi *cfi; /* or NULL */
};

struct image_request {
	int fd;
	int root; /* of the process that mapped it, or -1: debug files are sought there, and then here */
	const char *path;
	bool wants_cfi;
	bool debuginfod;
};

void image_load(struct image *image, const struct image_request *request);
/* From an offset in the file to the address that its symbols go by. */
bool image_address(const struct image *image, uint64_t offset, uint64_t *address);
void image_free(struct image *image);
