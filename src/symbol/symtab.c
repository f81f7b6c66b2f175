#include "symbol/symtab.h"

#define SYMBOLS_MAX 4000000
#define NAMES_MAX ((size_t)512 << 20)

void symtab_add(struct symtab *table, uint64_t start, uint64_t size, const char *name, uint32_t rank)
{
	size_t length = strnlen(name, FUNCTION_NAME_MAX), at = table->names.n;

	if (!size || !length || table->symbols.n >= SYMBOLS_MAX || at >= NAMES_MAX)
		return;
	table->names.n += length + 1;
	if (table->names.n > table->names.room) {
		table->names.room = 2 * table->names.n;
		table->names.at = mem_resize(table->names.at, table->names.room, 1);
	}
	memcpy(table->names.at + at, name, length);
	table->names.at[at + length] = '\0';
	*vec_push(&table->symbols) = (struct symbol){
		.start = start,
		.size = (uint32_t)MIN(size, UINT32_MAX),
		.name = (uint32_t)at,
		.rank = rank,
		.oddness = (uint32_t)(strspn(table->names.at + at, "_") * FUNCTION_NAME_MAX + length),
	};
}

static int by_start(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	if (x->start != y->start)
		return COMPARE(x->start, y->start);
	if (x->rank != y->rank)
		return COMPARE(y->rank, x->rank);
	return x->oddness != y->oddness ? COMPARE(x->oddness, y->oddness) : COMPARE(x->name, y->name);
}

static bool hides(const struct symbol *first, const struct symbol *next)
{
	return next->start == first->start || (next->start - first->start < first->size && next->rank < first->rank);
}

/* The kernel's symbols, and a JIT's, mostly come in order. Only aliases, and what does not, are worth sorting. */
static void sort_by_start(struct symbol *symbols, size_t n)
{
	size_t in_order = MIN(n, 1);

	while (in_order < n && symbols[in_order].start >= symbols[in_order - 1].start)
		in_order++;
	for (size_t at = in_order; at < n; at++)
		while (in_order && symbols[in_order - 1].start >= symbols[at].start)
			in_order--;
	for (size_t first = 0, end; first < n; first = end) {
		for (end = first < in_order ? first + 1 : n;
		     end < in_order && symbols[end].start == symbols[first].start;)
			end++;
		if (end - first > 1)
			qsort(symbols + first, end - first, sizeof(*symbols), by_start);
	}
}

void symtab_sort(struct symtab *table)
{
	size_t n = 0;

	sort_by_start(table->symbols.at, table->symbols.n);
	vec_each(symbol, &table->symbols)
		if (n == 0 || !hides(&table->symbols.at[n - 1], symbol))
			table->symbols.at[n++] = *symbol;
	table->symbols.n = n;
}

struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
	size_t low = 0, high = table->symbols.n;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->symbols.at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}

	struct symbol *symbol = low ? &table->symbols.at[low - 1] : NULL;

	return symbol && address - symbol->start < symbol->size ? symbol : NULL;
}

void symtab_free(struct symtab *table)
{
	vec_free(&table->symbols);
	vec_free(&table->names);
}

uint64_t symtab_function(const struct symtab *table, struct symbol *symbol, struct functions *functions,
                         const char *path)
{
	if (!functions_find(functions, symbol->function)) {
		char *name = function_demangle(symtab_name(table, symbol));

		symbol->function = functions_add(functions, name, path);
		free(name);
	}
	return symbol->function;
}
