/* Walks a copy of a user stack, by the call frame information that libdw decodes. */
#pragma once

#include "sample/sample.h"

#define UNWIND_REGISTERS 32

/* One file's call frame information. */
struct cfi;

struct unwinder {
	uint64_t pc;
	bool pc_is_exact; /* it is no return address: the innermost frame, or one a signal broke into */
	uint64_t registers[UNWIND_REGISTERS]; /* by DWARF's numbers */
	uint64_t stack_base;
	const unsigned char *stack;
	size_t stack_size;
};

/* The second file, or -1, is the one that has a .debug_frame. Keeps no hold on either descriptor. */
struct cfi *cfi_open(int fd, int debug_fd);
void cfi_close(struct cfi *cfi);

/* False if the sample has no user stack. */
bool unwind_start(struct unwinder *unwinder, const struct sample *sample);
/* Where no other register is known. */
bool unwind_start_at(struct unwinder *unwinder, uint64_t sp, uint64_t pc, const unsigned char *stack, size_t size);
/* Moves to the caller. address is the pc in the file's terms; where cfi is NULL or silent, frame pointers are tried. */
bool unwind_step(struct unwinder *unwinder, struct cfi *cfi, uint64_t address);
