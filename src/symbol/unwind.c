/*
 * libdwfl's own unwinder wants a session for each process, with every file opened anew, and decodes a frame's rules on
 * every step. Here the files are shared between processes, and the rules for an address are decoded once.
 */
#include "symbol/unwind.h"

#if HAVE_DW && (defined(__x86_64__) || defined(__aarch64__))
#include "base/index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define RULES_KEPT 16384
#define OPERANDS_MAX 16

#ifdef __x86_64__
#define CODE_MASK UINT64_MAX
enum {
	FRAME_POINTER = 6,
	STACK_POINTER = 7,
	RETURN_ADDRESS = 16,
	SAMPLED_PC = 8
};
static const uint8_t callee_saved[] = { 3, 6, 12, 13, 14, 15 };

static size_t sampled_as(size_t number)
{
	static const uint8_t order[UNWIND_REGISTERS] = { 0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16 };

	return order[number];
}
#else
#define CODE_MASK ((UINT64_C(1) << 48) - 1) /* the bits above hold a pointer's signature */
enum {
	FRAME_POINTER = 29,
	STACK_POINTER = 31,
	RETURN_ADDRESS = 30,
	SAMPLED_PC = 32
};
static const uint8_t callee_saved[] = { 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29 };

static size_t sampled_as(size_t number)
{
	return number;
}
#endif

struct cfi {
	Elf *elf, *debug_elf;
	Dwarf *dwarf;
	Dwarf_CFI *eh_frame, *debug_frame;
	VEC(Dwarf_Frame *) rules; /* NULL for an address that has none */
	struct index by_address;
};

struct evaluation {
	const struct unwinder *frame;
	uint64_t cfa;
	uint64_t operands[OPERANDS_MAX];
	size_t n;
	bool is_value; /* rather than the address of one */
};

struct cfi *cfi_open(int fd, int debug_fd)
{
	struct cfi *cfi = mem_alloc(1, sizeof(*cfi));

	cfi->elf = elf_begin(fd, ELF_C_READ, NULL);
	cfi->eh_frame = dwarf_getcfi_elf(cfi->elf);
	if (debug_fd >= 0) {
		cfi->debug_elf = elf_begin(debug_fd, ELF_C_READ, NULL);
		cfi->dwarf = dwarf_begin_elf(cfi->debug_elf, DWARF_C_READ, NULL);
		cfi->debug_frame = dwarf_getcfi(cfi->dwarf);
		elf_cntl(cfi->debug_elf, ELF_C_FDDONE);
	}
	elf_cntl(cfi->elf, ELF_C_FDDONE);
	return cfi;
}

static void forget_rules(struct cfi *cfi)
{
	vec_each(rules, &cfi->rules)
		free(*rules);
	vec_free(&cfi->rules);
	index_free(&cfi->by_address);
}

void cfi_close(struct cfi *cfi)
{
	if (!cfi)
		return;
	forget_rules(cfi);
	dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->dwarf);
	elf_end(cfi->debug_elf);
	elf_end(cfi->elf);
	free(cfi);
}

static Dwarf_Frame *rules_at(struct cfi *cfi, uint64_t address)
{
	if (cfi->rules.n >= RULES_KEPT)
		forget_rules(cfi);

	size_t at = index_add(&cfi->by_address, &address, sizeof(address), cfi->rules.n);

	if (at == cfi->rules.n) {
		Dwarf_Frame *rules;
		bool found = dwarf_cfi_addrframe(cfi->eh_frame, address, &rules) == 0 ||
		             dwarf_cfi_addrframe(cfi->debug_frame, address, &rules) == 0;

		*vec_push(&cfi->rules) = found ? rules : NULL;
	}
	return cfi->rules.at[at];
}

static bool load(const struct unwinder *frame, uint64_t address, uint64_t *value)
{
	if (frame->stack_size < sizeof(*value) || address - frame->stack_base > frame->stack_size - sizeof(*value))
		return false;
	memcpy(value, frame->stack + (address - frame->stack_base), sizeof(*value));
	return true;
}

static bool push(struct evaluation *state, uint64_t value)
{
	if (state->n == OPERANDS_MAX)
		return false;
	state->operands[state->n++] = value;
	return true;
}

static bool push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
	return number < UNWIND_REGISTERS && push(state, state->frame->registers[number] + offset);
}

static bool apply_binary(uint8_t atom, uint64_t *left, uint64_t right)
{
	if (atom == DW_OP_plus)
		*left += right;
	else if (atom == DW_OP_minus)
		*left -= right;
	else if (atom == DW_OP_mul)
		*left *= right;
	else if (atom == DW_OP_and)
		*left &= right;
	else if (atom == DW_OP_shl)
		*left <<= right & 63;
	else if (atom == DW_OP_ge)
		*left = (int64_t)*left >= (int64_t)right;
	else
		return false;
	return true;
}

/* The operations that compilers, linkers (for the PLT) and C libraries (for signal frames) use. */
static bool apply(struct evaluation *state, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push(state, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return push(state, op->number);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return push_register(state, op->atom - DW_OP_breg0, op->number);
	if (op->atom == DW_OP_bregx)
		return push_register(state, op->number, op->number2);
	if (op->atom == DW_OP_call_frame_cfa)
		return push(state, state->cfa);
	state->is_value = op->atom == DW_OP_regx || op->atom == DW_OP_stack_value;
	if (op->atom == DW_OP_regx)
		return push_register(state, op->number, 0);
	if (state->n == 0)
		return false;

	uint64_t *top = &state->operands[state->n - 1];

	if (op->atom == DW_OP_stack_value)
		return true;
	if (op->atom == DW_OP_deref)
		return load(state->frame, *top, top);
	if (op->atom == DW_OP_plus_uconst)
		return apply_binary(DW_OP_plus, top, op->number);
	return --state->n > 0 && apply_binary(op->atom, top - 1, *top);
}

static bool evaluate(struct evaluation *state, const Dwarf_Op *ops, size_t n_ops, uint64_t *result)
{
	state->n = 0;
	state->is_value = false;
	for (size_t i = 0; i < n_ops; i++)
		if (!apply(state, &ops[i]))
			return false;
	if (state->n)
		*result = state->operands[state->n - 1];
	return state->n > 0;
}

/* Leaves *value alone if the register is unchanged, and is false if it cannot be known. */
static bool restore(struct evaluation *state, Dwarf_Frame *rules, int number, uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	uint64_t result;
	size_t n_ops;

	if (dwarf_frame_register(rules, number, room, &ops, &n_ops))
		return false;
	if (n_ops == 0)
		return !ops;
	if (!evaluate(state, ops, n_ops, &result))
		return false;
	if (!state->is_value)
		return load(state->frame, result, value);
	*value = result;
	return true;
}

static bool step_by_rules(const struct unwinder *frame, Dwarf_Frame *rules, struct unwinder *caller)
{
	struct evaluation state = { .frame = frame };
	Dwarf_Op *ops;
	size_t n_ops;

	if (dwarf_frame_info(rules, NULL, NULL, &caller->pc_is_exact) != RETURN_ADDRESS ||
	    dwarf_frame_cfa(rules, &ops, &n_ops) || !evaluate(&state, ops, n_ops, &state.cfa))
		return false;
	/* In an epilogue a register's slot may be below the stack pointer: it has been restored already. */
	for (size_t i = 0; i < ARRAY_SIZE(callee_saved); i++)
		restore(&state, rules, callee_saved[i], &caller->registers[callee_saved[i]]);
	caller->registers[STACK_POINTER] = state.cfa;
	return restore(&state, rules, RETURN_ADDRESS, &caller->registers[RETURN_ADDRESS]);
}

static bool step_by_frame_pointer(const struct unwinder *frame, struct unwinder *caller)
{
	uint64_t record = frame->registers[FRAME_POINTER];

	caller->registers[STACK_POINTER] = record + 16;
	caller->pc_is_exact = false;
	return load(frame, record, &caller->registers[FRAME_POINTER]) &&
	       load(frame, record + 8, &caller->registers[RETURN_ADDRESS]);
}

bool unwind_start(struct unwinder *unwinder, const struct sample *sample)
{
	if (!sample->registers)
		return false;
	for (size_t number = 0; number < UNWIND_REGISTERS; number++)
		unwinder->registers[number] = sample->registers[sampled_as(number)];
	unwinder->pc = sample->registers[SAMPLED_PC];
#ifdef __x86_64__
	unwinder->registers[RETURN_ADDRESS] = unwinder->pc;
#endif
	unwinder->pc_is_exact = true;
	unwinder->stack_base = unwinder->registers[STACK_POINTER];
	unwinder->stack = sample->stack;
	unwinder->stack_size = sample->stack_size;
	return true;
}

bool unwind_start_at(struct unwinder *unwinder, uint64_t sp, uint64_t pc, const unsigned char *stack, size_t size)
{
	uint64_t registers[UNWIND_REGISTERS + 1] = { 0 };

	registers[sampled_as(STACK_POINTER)] = sp;
	registers[SAMPLED_PC] = pc;
	return unwind_start(unwinder, &(struct sample){ .registers = registers, .stack = stack, .stack_size = size });
}

bool unwind_step(struct unwinder *unwinder, struct cfi *cfi, uint64_t address)
{
	Dwarf_Frame *rules = cfi ? rules_at(cfi, address) : NULL;
	struct unwinder caller = *unwinder;

	if (!(rules ? step_by_rules(unwinder, rules, &caller) : step_by_frame_pointer(unwinder, &caller)))
		return false;
	caller.pc = caller.registers[RETURN_ADDRESS] & CODE_MASK;

	uint64_t from = unwinder->registers[STACK_POINTER], to = caller.registers[STACK_POINTER];

	/* Only an innermost function can do without any stack. */
	if (!caller.pc || to < from || (to == from && !unwinder->pc_is_exact))
		return false;
	*unwinder = caller;
	return true;
}
#else
struct cfi *cfi_open(int fd, int debug_fd)
{
	(void)fd, (void)debug_fd;
	return NULL;
}

void cfi_close(struct cfi *cfi)
{
	(void)cfi;
}

bool unwind_start(struct unwinder *unwinder, const struct sample *sample)
{
	(void)unwinder, (void)sample;
	return false;
}

bool unwind_start_at(struct unwinder *unwinder, uint64_t sp, uint64_t pc, const unsigned char *stack, size_t size)
{
	(void)unwinder, (void)sp, (void)pc, (void)stack, (void)size;
	return false;
}

bool unwind_step(struct unwinder *unwinder, struct cfi *cfi, uint64_t address)
{
	(void)unwinder, (void)cfi, (void)address;
	return false;
}
#endif
