#include "symbol/symtab.h"

#define BUCKETS_PER_NAME 8
#define SYMBOLS_MAX 4000000
#define NAMES_MAX ((size_t)512 << 20)

/* Returns where it is. */
static uint32_t add_name(struct symtab *table, const char *name, size_t length)
{
	size_t at = table->names.n;

	table->names.n += length + 1;
	if (table->names.n > table->names.room) {
		table->names.room = 2 * table->names.n;
		table->names.at = mem_resize(table->names.at, table->names.room, 1);
	}
	memcpy(table->names.at + at, name, length);
	table->names.at[at + length] = '\0';
	return (uint32_t)at;
}

void symtab_add(struct symtab *table, uint64_t start, uint64_t size, const char *name, uint32_t rank)
{
	size_t length = strnlen(name, FUNCTION_NAME_MAX);

	if (!size || !length || table->symbols.n >= SYMBOLS_MAX || table->names.n >= NAMES_MAX)
		return;

	uint32_t at = add_name(table, name, length);

	*vec_push(&table->symbols) = (struct symbol){
		.start = start,
		.size = (uint32_t)MIN(size, UINT32_MAX),
		.name = at,
		.rank = rank,
		.oddness = (uint32_t)(strspn(table->names.at + at, "_") * FUNCTION_NAME_MAX + length),
		.file = table->file,
	};
}

void symtab_begin_file(struct symtab *table, const char *name)
{
	table->file =
		name && *name && table->names.n < NAMES_MAX ? add_name(table, name, strnlen(name, NAME_MAX)) + 1 : 0;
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

static uint64_t hash_name(const struct symtab *table, uint32_t name)
{
	return hash_bytes(table->names.at + name, strlen(table->names.at + name));
}

/* Few names come twice. A small table of counts finds those that may, which is far quicker than an index of all. */
static void mark_namesakes(struct symtab *table)
{
	struct symbol *symbols = table->symbols.at;
	size_t n = table->symbols.n, n_buckets = BUCKETS_PER_NAME * n;
	uint32_t *buckets = mem_alloc(n, sizeof(*buckets));
	uint8_t *counts = mem_alloc(n_buckets, 1);
	struct index by_name = { 0 };

	for (size_t i = 0; i < n; i++) {
		buckets[i] = (uint32_t)(hash_name(table, symbols[i].name) % n_buckets);
		counts[buckets[i]] += counts[buckets[i]] < 2;
	}
	for (size_t i = 0; i < n; i++) {
		/* Those in brackets are our own, and stand for several pieces of code. */
		if (counts[buckets[i]] < 2 || *symtab_name(table, &symbols[i]) == '[')
			continue;

		uint64_t name = hash_name(table, symbols[i].name);
		size_t first = index_add(&by_name, &name, sizeof(name), i);

		if (first != i)
			symbols[i].namesake = symbols[first].namesake = NAMESAKE_BY_FILE;
	}
	index_free(&by_name);
	free(counts);
	free(buckets);
}

void symtab_tell_apart(struct symtab *table)
{
	struct symbol *symbols = table->symbols.at;
	struct index by_file = { 0 };
	uint32_t *counts = mem_alloc(table->symbols.n, sizeof(*counts));

	mark_namesakes(table);
	for (size_t i = 0; i < table->symbols.n; i++) {
		if (!symbols[i].namesake)
			continue;

		uint64_t key[] = { hash_name(table, symbols[i].name),
			           symbols[i].file ? hash_name(table, symbols[i].file - 1) : 0 };
		size_t first = index_add(&by_file, key, sizeof(key), i);

		if (++counts[first] > 1)
			symbols[i].namesake = counts[first];
	}
	index_free(&by_file);
	free(counts);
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
	table->file = 0;
}

uint64_t symtab_function(const struct symtab *table, struct symbol *symbol, struct functions *functions,
                         const char *path)
{
	if (!functions_find(functions, symbol->function)) {
		char *name = function_demangle(symtab_name(table, symbol));

		if (symbol->namesake && symbol->file)
			mem_append(&name, " (%s)", table->names.at + symbol->file - 1);
		if (symbol->namesake && symbol->namesake != NAMESAKE_BY_FILE)
			mem_append(&name, " #%u", symbol->namesake);
		symbol->function = functions_add(functions, name, path);
		free(name);
	}
	return symbol->function;
}
