/* A table from addresses to function names. */
#pragma once

#include "symbol/functions.h"

struct symbol {
	uint64_t start;
	uint64_t function; /* its id, once it was asked for */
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

/* Adds the symbol's function, unless it is there. */
uint64_t symtab_function(const struct symtab *table, struct symbol *symbol, struct functions *functions,
                         const char *path);
