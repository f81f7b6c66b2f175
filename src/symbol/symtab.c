#include "symbol/symtab.h"

#include "symbol/functions.h"

#define SYMBOLS_MAX 4000000
#define NAMES_MAX ((size_t)512 << 20)
#define JIT_FILE_MAX (256L << 20)
#define KERNEL_FUNCTION_MAX                                                                                            \
	65536 /* kallsyms gives no sizes, and code loaded since must not take a neighbour's name                       \
	       */
#define LINE_SIZE (FUNCTION_NAME_MAX + 64)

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

void symtab_sort(struct symtab *table)
{
	size_t n = 0;

	vec_sort(&table->symbols, by_start);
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

void symtab_read_kallsyms(struct symtab *table, FILE *in)
{
	char line[LINE_SIZE], *rest;

	while (fgets(line, sizeof(line), in)) {
		uint64_t start = strtoull(line, &rest, 16);

		if (!start || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
			continue;
		rest += 3;
		rest[strcspn(rest, "\t\n")] = '\0';
		/* The padding before each function has a symbol too. */
		if (strncmp(rest, "__pfx_", 6) != 0)
			symtab_add(table, start, KERNEL_FUNCTION_MAX, rest, 0);
	}
	symtab_sort(table);
}

static void add_jit_line(struct symtab *table, char *line, uint32_t rank)
{
	char *rest;
	uint64_t start = strtoull(line, &rest, 16);
	uint64_t size = strtoull(rest, &rest, 16);

	if (*rest != ' ' && *rest != '\t')
		return;
	rest[strcspn(rest, "\r")] = '\0';
	symtab_add(table, start, size, rest + strspn(rest, " \t"), rank);
}

void symtab_read_jit(struct symtab *table, FILE *in, long *offset)
{
	char line[LINE_SIZE];
	size_t length = 0;
	int c;

	if (fseek(in, 0, SEEK_END) || ftell(in) == *offset)
		return;
	/* Some agents write the whole map anew. */
	if (ftell(in) < *offset) {
		symtab_free(table);
		*offset = 0;
	}
	if (*offset >= JIT_FILE_MAX || fseek(in, *offset, SEEK_SET))
		return;
	for (long at = *offset; at < JIT_FILE_MAX && (c = getc_unlocked(in)) != EOF; at++) {
		if (c == '\n') {
			line[length] = '\0';
			add_jit_line(table, line, (uint32_t)at);
			length = 0;
			*offset = at + 1;
		} else if (length < sizeof(line) - 1) {
			line[length++] = (char)c;
		}
	}
	symtab_sort(table);
}
