#include "symbol/line_table.h"

#include "record/wire.h"

#define IS_64_BIT 0xffffffff

enum opcode {
	EXTENDED = 0,
	COPY,
	ADVANCE_PC,
	ADVANCE_LINE,
	SET_FILE,
	CONST_ADD_PC = 8,
	FIXED_ADVANCE_PC,
};

enum extended_opcode {
	END_SEQUENCE = 1,
	SET_ADDRESS,
};

struct machine_state {
	struct cursor in;
	uint64_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts; /* from opcode 1 */
	struct line_row row;
	line_table table;
	size_t sequence; /* its first row */
	uint64_t first_code;
};

static uint64_t take_leb128(struct cursor *in, bool is_signed)
{
	uint64_t value = 0, byte = 0x80;
	unsigned shift = 0;

	for (; byte & 0x80; shift += 7) {
		byte = wire_take_number(in, 1);
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
	}
	return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

/* Leaves the cursor at the program, which then ends with the unit. */
static void read_header(struct machine_state *state)
{
	struct cursor *in = &state->in;
	uint64_t length = wire_take_number(in, 4);
	size_t offset_size = length == IS_64_BIT ? 8 : 4;

	length = length == IS_64_BIT ? wire_take_number(in, 8) : length;
	in->end = in->at + MIN(length, (uint64_t)(in->end - in->at));

	uint64_t version = wire_take_number(in, 2);

	wire_take(in, version >= 5 ? 2 : 0);
	length = wire_take_number(in, offset_size);

	struct cursor header = *in;

	wire_take(in, length);
	state->instruction_size = wire_take_number(&header, 1);
	wire_take(&header, version >= 4 ? 2 : 1);
	state->line_base = (int8_t)wire_take_number(&header, 1);
	state->line_range = wire_take_number(&header, 1);
	state->opcode_base = wire_take_number(&header, 1);
	state->operand_counts = wire_take(&header, state->opcode_base - 1).at;
	wire_check(in, !header.failed && state->line_range && version >= 2 && version <= 5);
}

static void add_row(struct machine_state *state)
{
	state->row.order = (uint32_t)state->table.n + 1;
	*vec_push(&state->table) = state->row;
}

static void end_sequence(struct machine_state *state)
{
	line_table *table = &state->table;

	/* A row with no code would pass for the first of the sequence that follows. */
	while (table->n > state->sequence && table->at[table->n - 1].address >= state->row.address)
		table->n--;
	if (table->n > state->sequence && table->at[state->sequence].address >= state->first_code)
		*vec_push(table) = (struct line_row){ .address = state->row.address };
	else
		table->n = state->sequence;
	state->sequence = table->n;
	state->row = (struct line_row){ .file = 1, .number = 1 };
}

static void obey_extended(struct machine_state *state)
{
	uint64_t size = take_leb128(&state->in, false);
	const uint8_t *bytes_of_it = wire_take(&state->in, size).at;

	if (state->in.failed || !size)
		return;
	if (*bytes_of_it == END_SEQUENCE)
		end_sequence(state);
	else if (*bytes_of_it == SET_ADDRESS)
		state->row.address = wire_load(bytes_of_it + 1, MIN(size - 1, 8));
}

static void obey(struct machine_state *state, uint64_t opcode)
{
	struct cursor *in = &state->in;
	struct line_row *row = &state->row;

	if (opcode >= state->opcode_base) {
		row->address += (opcode - state->opcode_base) / state->line_range * state->instruction_size;
		row->number +=
			(uint32_t)state->line_base + (uint32_t)((opcode - state->opcode_base) % state->line_range);
		add_row(state);
		return;
	}
	switch (opcode) {
	case EXTENDED:
		obey_extended(state);
		break;
	case COPY:
		add_row(state);
		break;
	case ADVANCE_PC:
		row->address += take_leb128(in, false) * state->instruction_size;
		break;
	case ADVANCE_LINE:
		row->number += (uint32_t)take_leb128(in, true);
		break;
	case SET_FILE:
		row->file = (uint32_t)take_leb128(in, false);
		break;
	case CONST_ADD_PC:
		row->address += (UINT8_MAX - state->opcode_base) / state->line_range * state->instruction_size;
		break;
	case FIXED_ADVANCE_PC:
		row->address += wire_take_number(in, 2);
		break;
	default:
		for (int i = 0; i < state->operand_counts[opcode - 1]; i++)
			take_leb128(in, false);
	}
}

static int by_address(const void *a, const void *b)
{
	const struct line_row *x = a, *y = b;

	return COMPARE(x->address, y->address) ?: COMPARE(x->order, y->order);
}

line_table line_table_read(const uint8_t *program, size_t size, uint64_t first_code)
{
	struct machine_state state = { .in = { program, program + size, false },
		                       .row = { .file = 1, .number = 1 },
		                       .first_code = first_code };

	read_header(&state);
	while (!state.in.failed && state.in.at < state.in.end)
		obey(&state, wire_take_number(&state.in, 1));
	state.table.n = state.sequence;
	vec_sort(&state.table, by_address);
	return state.table;
}

const struct line_row *line_table_find(const line_table *table, uint64_t address)
{
	size_t low = 0, high = table->n;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->at[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && table->at[low - 1].order ? &table->at[low - 1] : NULL;
}
