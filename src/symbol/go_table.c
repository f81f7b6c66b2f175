#include "symbol/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FRAME_SIZE_MAX (1 << 30)

struct header {
	uint32_t magic;
	uint8_t padding[2], instruction_size, pointer_size;
	uint64_t n_functions, n_files, text;
	uint64_t names, units, files, steps, functions; /* offsets */
};

/* An item of the list of functions, which ends with one more for the end of the last. */
struct item {
	uint32_t start, description;
};

/* Offsets in a function's description. */
enum {
	NAME_AT = 4,
	FRAME_SIZES_AT = 16,
	FLAGS_AT_1_18 = 37,
	FLAGS_AT_1_20 = 41,
};

enum function_flag {
	IS_TOP_FRAME = 1,
	WRITES_STACK_POINTER = 2,
};

struct go_table {
	struct header header;
	size_t size;
	uint8_t data[]; /* and a NUL */
};

/* 0 past the end. */
static uint32_t load(const struct go_table *table, uint64_t offset, size_t size)
{
	uint32_t value = 0;

	if (offset < table->size && size <= table->size - offset)
		memcpy(&value, table->data + offset, size);
	return value;
}

static struct item item_at(const struct go_table *table, size_t index)
{
	uint64_t offset = table->header.functions + index * sizeof(struct item);

	return (struct item){ load(table, offset, 4), load(table, offset + 4, 4) };
}

struct go_table *go_table_new(const void *data, size_t size, uint64_t text)
{
	struct header header;

	if (size < sizeof(header))
		return NULL;
	memcpy(&header, data, sizeof(header));
	if ((header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) || header.pointer_size != 8 ||
	    header.functions > size || header.n_functions >= (size - header.functions) / sizeof(struct item))
		return NULL;

	struct go_table *table = mem_alloc(1, sizeof(*table) + size + 1);

	header.text = header.text ?: text;
	*table = (struct go_table){ header, size };
	memcpy(table->data, data, size);
	return table;
}

void go_table_list(const struct go_table *table, struct symtab *symtab, uint32_t rank)
{
	for (size_t i = 0; i < table->header.n_functions; i++) {
		struct item item = item_at(table, i), next = item_at(table, i + 1);
		uint64_t name =
			table->header.names + load(table, table->header.functions + item.description + NAME_AT, 4);

		if (name < table->size && item.start < next.start)
			symtab_add(symtab, table->header.text + item.start, next.start - item.start,
			           (const char *)table->data + name, rank);
	}
}

static uint32_t take_varint(const struct go_table *table, uint64_t *offset)
{
	uint32_t value = 0, byte = 0x80;

	for (unsigned shift = 0; shift < 32 && (byte & 0x80); shift += 7) {
		byte = load(table, (*offset)++, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* The steps are pairs: a change of the value, with its sign in the lowest bit, and for how long it holds. Or -1. */
static int64_t value_at(const struct go_table *table, uint64_t steps, uint64_t into_function)
{
	int64_t value = -1;

	for (uint32_t change; (change = take_varint(table, &steps));) {
		uint64_t length = (uint64_t)take_varint(table, &steps) * table->header.instruction_size;

		value += change & 1 ? -1 - (int64_t)(change >> 1) : (int64_t)(change >> 1);
		if (into_function < length)
			return value;
		into_function -= length;
	}
	return -1;
}

static struct frame_rule rule_for_frame(int32_t size)
{
	struct frame_rule rule = { RULE_OFFSETS, .has_frame_record = size > 0, .cfa_register = STACK_POINTER };

#ifdef __x86_64__
	rule.cfa_offset = size + 8;
	rule.saved_at[SAVED_RETURN_ADDRESS] = -8;
#else
	rule.cfa_offset = size;
	rule.saved_at[SAVED_RETURN_ADDRESS] = -size;
#endif
	rule.saved_at[SAVED_FRAME_POINTER] = size ? rule.saved_at[SAVED_RETURN_ADDRESS] - 8 : 0;
	return rule;
}

struct frame_rule go_table_rule(const struct go_table *table, uint64_t address)
{
	size_t low = 0, high = table ? table->header.n_functions : 0;

	if (!high || address - table->header.text >= item_at(table, high).start)
		return (struct frame_rule){ 0 };
	address -= table->header.text;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(item_at(table, middle).start <= address ? &low : &high) = middle;
	}

	struct item item = item_at(table, low);
	uint64_t description = table->header.functions + item.description;
	uint32_t flags =
		load(table, description + (table->header.magic == MAGIC_1_18 ? FLAGS_AT_1_18 : FLAGS_AT_1_20), 1);
	uint32_t steps = load(table, description + FRAME_SIZES_AT, 4);

	if (flags & IS_TOP_FRAME)
		return (struct frame_rule){ .kind = RULE_ENTRY };
	/* The C code of a program that has some is in the list, with no sizes. */
	if (!steps)
		return (struct frame_rule){ 0 };

	int64_t size = value_at(table, table->header.steps + steps, address - item.start);

	if ((flags & WRITES_STACK_POINTER) || size < 0 || size > FRAME_SIZE_MAX)
		return (struct frame_rule){ .kind = RULE_OPAQUE };
	return rule_for_frame((int32_t)size);
}

void go_table_free(struct go_table *table)
{
	free(table);
}
