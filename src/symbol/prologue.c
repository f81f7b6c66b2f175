#include "symbol/prologue.h"

#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#define PUSH_RBP 0x55
#define MOV_RSP_TO_RBP "\x48\x89\xe5"

/* Compilers put other instructions before and between the two. */
unsigned prologue_size(const unsigned char *code, size_t size)
{
	const unsigned char *move = memmem(code, size, MOV_RSP_TO_RBP, strlen(MOV_RSP_TO_RBP));

	return move && memchr(code, PUSH_RBP, (size_t)(move - code)) ? (unsigned)(move - code + strlen(MOV_RSP_TO_RBP))
	                                                             : 0;
}
#else
#define ADD_SP_TO_X29 0x910003fdU
#define IMMEDIATE_BITS 0x003ffc00U

unsigned prologue_size(const unsigned char *code, size_t size)
{
	uint32_t instruction;

	for (unsigned end = sizeof(instruction); end <= size; end += sizeof(instruction)) {
		memcpy(&instruction, code + end - sizeof(instruction), sizeof(instruction));
		if ((instruction & ~IMMEDIATE_BITS) == ADD_SP_TO_X29)
			return end;
	}
	return 0;
}
#endif
