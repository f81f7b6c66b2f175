/*
 * libdwfl's own unwinder wants a session for each process, with every file opened anew, and decodes a frame's rules on
 * every step. Here the files are shared between processes, and the rule for an address is decoded once.
 */
#include "symbol/cfi.h"

#if HAVE_DW
#include "base/index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define RULES_KEPT 65536
#define OPERANDS_MAX 16

static const uint8_t restored[] = { RESTORED_REGISTERS };

struct cfi {
	Elf *elf, *debug_elf;
	Dwarf *dwarf;
	Dwarf_CFI *eh_frame, *debug_frame;
	VEC(struct frame_rule) rules;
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
	vec_each(rule, &cfi->rules)
		free(rule->expressions);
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

/* False unless each register is unchanged, or in a slot of the frame. */
static bool decode_offsets(Dwarf_Frame *frame, struct frame_rule *rule)
{
	Dwarf_Op room[3], *ops;
	size_t n_ops;

	if (dwarf_frame_cfa(frame, &ops, &n_ops) || n_ops != 1 || ops->atom != DW_OP_bregx ||
	    ops->number >= UNWIND_REGISTERS)
		return false;
	rule->cfa_register = (uint8_t)ops->number;
	rule->cfa_offset = (int32_t)ops->number2;
	for (size_t i = 0; i < SAVED_REGISTERS; i++) {
		if (dwarf_frame_register(frame, restored[i], room, &ops, &n_ops))
			return false;
		if (n_ops && (n_ops != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst))
			return false;
		rule->saved_at[i] = n_ops ? (int32_t)ops[1].number : 0;
	}
	return true;
}

/* On x86-64 that register may be saved like any other. On arm64 the frame's address seldom goes by it. */
static bool has_frame_record(const struct frame_rule *rule)
{
#ifdef __x86_64__
	if (rule->cfa_register != FRAME_POINTER)
		return false;
#endif
	return rule->saved_at[SAVED_FRAME_POINTER] &&
	       rule->saved_at[SAVED_RETURN_ADDRESS] == rule->saved_at[SAVED_FRAME_POINTER] + INT64_C(8);
}

/* Takes over the frame. */
static struct frame_rule decode(Dwarf_Frame *frame)
{
	struct frame_rule rule = { 0 };
	Dwarf_Op room[3], *ops;
	size_t n_ops;

	if (dwarf_frame_info(frame, NULL, NULL, &rule.is_signal_frame) != RETURN_ADDRESS ||
	    dwarf_frame_register(frame, RETURN_ADDRESS, room, &ops, &n_ops))
		rule.kind = RULE_OPAQUE;
	else if (ops && n_ops == 0)
		rule.kind = RULE_ENTRY;
	else
		rule.kind = decode_offsets(frame, &rule) ? RULE_OFFSETS : RULE_EXPRESSIONS;
	rule.has_frame_record = rule.kind == RULE_OFFSETS && has_frame_record(&rule);
	if (rule.kind == RULE_EXPRESSIONS)
		rule.expressions = frame;
	else
		free(frame);
	return rule;
}

struct frame_rule cfi_rule(struct cfi *cfi, uint64_t address)
{
	if (!cfi)
		return (struct frame_rule){ 0 };
	if (cfi->rules.n >= RULES_KEPT)
		forget_rules(cfi);

	size_t at = index_add(&cfi->by_address, &address, sizeof(address), cfi->rules.n);

	if (at == cfi->rules.n) {
		Dwarf_Frame *frame;
		bool found = dwarf_cfi_addrframe(cfi->eh_frame, address, &frame) == 0 ||
		             dwarf_cfi_addrframe(cfi->debug_frame, address, &frame) == 0;

		*vec_push(&cfi->rules) = found ? decode(frame) : (struct frame_rule){ 0 };
	}
	return cfi->rules.at[at];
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
		return unwind_load(state->frame, *top, top);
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
		return unwind_load(state->frame, result, value);
	*value = result;
	return true;
}

bool cfi_evaluate(const struct frame_rule *rule, const struct unwinder *frame, struct unwinder *caller)
{
	struct evaluation state = { .frame = frame };
	Dwarf_Op *ops;
	size_t n_ops;

	if (dwarf_frame_cfa(rule->expressions, &ops, &n_ops) || !evaluate(&state, ops, n_ops, &state.cfa))
		return false;
	for (size_t i = SAVED_FRAME_POINTER; i < SAVED_REGISTERS; i++)
		restore(&state, rule->expressions, restored[i], &caller->registers[restored[i]]);
	caller->registers[STACK_POINTER] = state.cfa;
	return restore(&state, rule->expressions, RETURN_ADDRESS, &caller->registers[RETURN_ADDRESS]);
}
#else
struct frame_rule cfi_rule(struct cfi *cfi, uint64_t address)
{
	(void)cfi, (void)address;
	return (struct frame_rule){ 0 };
}

bool cfi_evaluate(const struct frame_rule *rule, const struct unwinder *frame, struct unwinder *caller)
{
	(void)rule, (void)frame, (void)caller;
	return false;
}

void cfi_close(struct cfi *cfi)
{
	(void)cfi;
}
#endif
