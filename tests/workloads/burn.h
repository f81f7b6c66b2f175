/* Spends time in user mode, on instructions that cost QEMU next to nothing to run. */
#pragma once

#define BURN_BLOCK 250

/* A macro, so that the time is on the caller's own line. */
#define burn(instructions)                                                                                             \
	for (int burnt = 0; burnt < (instructions); burnt += BURN_BLOCK)                                               \
	__asm__ volatile(".rept %c0\nnop\n.endr" : : "i"(BURN_BLOCK))
