/* A table from addresses to function names. */
#pragma once

#include "symbol/functions.h"

#define NAMESAKE_BY_FILE UINT32_MAX

struct symbol {
	uint64_t start;
	uint64_t function; /* its id, once it was asked for */
	uint32_t size, name;
	uint32_t rank;         /* a symbol hides those of lower rank that start inside it */
	uint32_t oddness : 24; /* among aliases, the plainest name wins */
	uint32_t has_unwind_entry : 1;
	uint32_t prologue_size : 7; /* without one: from where on it has a frame pointer of its own; or 0 */
	uint32_t file;              /* where a static function's source file is among the names, plus one; or 0 */
	uint32_t namesake; /* 0 if its name is its alone; else NAMESAKE_BY_FILE, or from 2 where that is not enough */
};

/* Zeroed is empty. */
struct symtab {
	VEC(struct symbol) symbols;
	VEC(char) names;
	uint32_t file; /* for the symbols that are added next */
};

/* Past a few million symbols, more are ignored. */
void symtab_add(struct symtab *table, uint64_t start, uint64_t size, const char *name, uint32_t rank);
/* Names the source file of the symbols that follow; NULL: none. */
void symtab_begin_file(struct symtab *table, const char *name);
/* Between adding and finding. */
void symtab_sort(struct symtab *table);
/* After sorting: gives functions that share a name a row each, as "step (parse.c)", or else as "step #2". */
void symtab_tell_apart(struct symtab *table);
struct symbol *symtab_find(const struct symtab *table, uint64_t address);
void symtab_free(struct symtab *table);

static inline const char *symtab_name(const struct symtab *table, const struct symbol *symbol)
{
	return table->names.at + symbol->name;
}

/* Adds the symbol's function, unless it is there. */
uint64_t symtab_function(const struct symtab *table, struct symbol *symbol, struct functions *functions,
                         const char *path);
