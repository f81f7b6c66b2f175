/* How to get from a function's frame to its caller's, at one address. Registers go by DWARF's numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __x86_64__
enum {
	FRAME_POINTER = 6,
	STACK_POINTER = 7,
	RETURN_ADDRESS = 16,
};
#define RESTORED_REGISTERS RETURN_ADDRESS, FRAME_POINTER, 3, 12, 13, 14, 15
#else
enum {
	FRAME_POINTER = 29,
	RETURN_ADDRESS = 30,
	STACK_POINTER = 31,
};
#define RESTORED_REGISTERS RETURN_ADDRESS, FRAME_POINTER, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28
#endif

#define UNWIND_REGISTERS 32

/* Places in RESTORED_REGISTERS. */
enum {
	SAVED_RETURN_ADDRESS,
	SAVED_FRAME_POINTER,
	SAVED_REGISTERS = sizeof((int[]){ RESTORED_REGISTERS }) / sizeof(int),
};

enum rule_kind {
	RULE_NONE,             /* no table has this code, so its frame pointer is followed */
	RULE_NO_FRAME_POINTER, /* no table has it, and that register may still be a caller's */
	RULE_OFFSETS,
	RULE_EXPRESSIONS, /* as for a signal's frame, or the PLT */
	RULE_ENTRY,       /* the thread began here */
	RULE_OPAQUE,      /* it has a caller, which cannot be found */
};

struct frame_rule {
	enum rule_kind kind;
	bool is_signal_frame;
	bool has_frame_record; /* the frame pointer points at the caller's, and the return address is beside that */
	/* For RULE_OFFSETS. The canonical frame address is the caller's stack pointer. */
	uint8_t cfa_register;
	int32_t cfa_offset;
	int32_t saved_at[SAVED_REGISTERS]; /* from that address; 0 for a register that is unchanged */
	void *expressions;                 /* libdw's, and good until the next rule is asked for */
};
