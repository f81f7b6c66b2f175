/* What an ELF file says about its code: where it is loaded, its functions and lines, and how to unwind. */
#pragma once

#include "symbol/debuginfo.h"
#include "symbol/frame_rule.h"
#include "symbol/symtab.h"

struct segment {
	uint64_t offset, size, address;
};

/* Zeroed, it knows nothing. */
struct elf_file {
	VEC(struct segment) segments;
	struct symtab symtab;
	uint64_t entry;              /* where it starts as a program; or 0 */
	struct go_table *go_table;   /* or NULL */
	struct cfi *cfi;             /* or NULL */
	struct debuginfo *debuginfo; /* or NULL */
};

struct elf_file_request {
	int fd;
	int root; /* of the process that mapped it, or -1: debug files are sought there, and then here */
	const char *path;
	bool wants_cfi;
	bool debuginfod;
	bool wants_variables; /* its symbols are those of data, and nothing is read of its code */
};

void elf_file_load(struct elf_file *elf_file, const struct elf_file_request *request);
/* From an offset in the file to the address that its symbols go by. */
bool elf_file_address(const struct elf_file *elf_file, uint64_t offset, uint64_t *address);
/* For an address in those terms. */
struct frame_rule elf_file_rule(const struct elf_file *elf_file, uint64_t address);
void elf_file_free(struct elf_file *elf_file);
