/* Steps from frame to frame through a copy of a user stack. */
#pragma once

#include "event/sample.h"
#include "symbol/frame_rule.h"

struct unwinder {
	uint64_t pc;
	bool pc_is_exact;   /* it is no return address: the innermost frame, or one a signal broke into */
	bool sp_is_unknown; /* on arm64 a frame pointer does not tell where its frame ends */
	uint64_t registers[UNWIND_REGISTERS];
	uint64_t stack_base;
	const unsigned char *stack;
	size_t stack_size;
};

/* False if the sample has no user stack. */
bool unwind_start(struct unwinder *unwinder, const struct sample *sample);
/* Where no other register is known. */
void unwind_start_at(struct unwinder *unwinder, uint64_t sp, uint64_t pc, const unsigned char *stack, size_t size);
/* False for a word that is not in the copy. */
bool unwind_load(const struct unwinder *unwinder, uint64_t address, uint64_t *value);
/* Moves to the caller, by the rule for the pc; or stays, and is false. */
bool unwind_step(struct unwinder *unwinder, const struct frame_rule *rule);
/* An address from the stack, less its signature. */
uint64_t unwind_code_address(uint64_t word);
