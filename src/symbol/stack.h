/* A thread's frames: from the kernel's call chain, and from a copy of its own stack. */
#pragma once

#include "symbol/resolver.h"
#include "symbol/unwind.h"

#define STACK_DEPTH_MAX 256

/* Zeroed but for `frames`, it is empty. */
struct stack {
	struct location *frames; /* room for STACK_DEPTH_MAX, innermost first */
	size_t depth;
	bool is_whole; /* it reaches its thread's entry */
};

/* Returns how many frames: at least one. A stack that is not whole ends with TRUNCATED_NAME. */
size_t stack_of_sample(struct resolver *resolver, const struct sample *sample, struct location frames[STACK_DEPTH_MAX]);
/* Adds the unwinder's frame and its callers, for as long as they are found. The unwinder stays at the last. */
void stack_unwind(struct stack *stack, struct resolver *resolver, pid_t pid, struct unwinder *unwinder);
/* Marks it unless it is whole, and returns its depth. */
size_t stack_finish(struct stack *stack, struct resolver *resolver);
