/* Turns the addresses in samples into functions. */
#pragma once

#include "sample/sample.h"
#include "symbol/functions.h"
#include "symbol/maps.h"

#define STACK_DEPTH_MAX 256

/* Zeroed is ready. */
struct resolver {
	struct functions functions;
	struct dsos dsos;
	struct maps_table maps_table;
	struct symtab kernel;
	bool sought_kernel;
	pid_t denied;   /* the first process with an address that went unnamed for lack of rights; or 0 */
	uint64_t round; /* to be advanced whenever a JIT's map is worth another look */
};

struct location {
	uint64_t function;
	uint64_t offset; /* from its start; 0 in an unknown function */
};

/* This takes long enough for rings to fill, so it comes before sampling starts. */
void resolver_load_kernel(struct resolver *resolver);
/* Follows a record of mmap, fork or exec, and ignores any other. */
void resolver_follow(struct resolver *resolver, const struct perf_event_header *record);
/* In the kernel or in the process, whichever has the address. */
struct location resolver_locate(struct resolver *resolver, pid_t pid, uint64_t address);
/* The sample's functions, innermost first. Returns how many: at least one. */
size_t resolver_stack(struct resolver *resolver, const struct sample *sample, uint64_t stack[STACK_DEPTH_MAX]);
/* Lets go of what belonged to processes that have gone. About once a second. */
void resolver_sweep(struct resolver *resolver);
void resolver_free(struct resolver *resolver);
