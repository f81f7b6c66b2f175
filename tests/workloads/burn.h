/* Spends time in user mode, on instructions that cost QEMU next to nothing to run. */
#pragma once

#define BURN_BLOCK 250

static inline __attribute__((always_inline)) void burn(int instructions)
{
	for (int done = 0; done < instructions; done += BURN_BLOCK)
		__asm__ volatile(".rept %c0\nnop\n.endr" : : "i"(BURN_BLOCK));
}
