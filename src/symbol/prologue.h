/* Which functions without an unwind entry set up a frame pointer. In the others it is some caller's, or none at all. */
#pragma once

#include <stddef.h>

#define PROLOGUE_SIZE_MAX 32

/* From a function's first bytes: after how many its frame pointer is set. 0 if it is not. */
unsigned prologue_size(const unsigned char *code, size_t size);
