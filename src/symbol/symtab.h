/* A table from addresses to function names, and the two text formats that fill one. */
#pragma once

#include "base/mem.h"

#include <stdio.h>

struct symbol {
	uint64_t start;
	uint64_t function; /* for whoever looks it up, to remember its id in */
	uint32_t size, name;
	uint32_t rank;    /* a symbol hides those of lower rank that start inside it */
	uint32_t oddness; /* among aliases, the plainest name wins */
};

/* Zeroed is empty. */
struct symtab {
	VEC(struct symbol) symbols;
	VEC(char) names;
};

/* Past a few million symbols, more are ignored. */
void symtab_add(struct symtab *table, uint64_t start, uint64_t size, const char *name, uint32_t rank);
/* Between adding and finding. */
void symtab_sort(struct symtab *table);
struct symbol *symtab_find(const struct symtab *table, uint64_t address);
void symtab_free(struct symtab *table);

static inline const char *symtab_name(const struct symtab *table, const struct symbol *symbol)
{
	return table->names.at + symbol->name;
}

/* Adds nothing where the kernel hides its addresses. */
void symtab_read_kallsyms(struct symtab *table, FILE *in);
/* Adds the lines of a JIT's perf-PID.map, later ones over earlier, from *offset to the last whole one. */
void symtab_read_jit(struct symtab *table, FILE *in, long *offset);
