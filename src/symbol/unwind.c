#include "symbol/unwind.h"

#include "symbol/cfi.h"

/* Registers by perf's numbers. */
#ifdef __x86_64__
#define CODE_MASK UINT64_MAX
#define SAMPLED_PC 8
#define FRAMES_END_AT_RECORD true

static unsigned sampled_as(size_t number)
{
	static const uint8_t order[UNWIND_REGISTERS] = { 0,  3,  2,  1,  4,  5,  6,  7,         16,
		                                         17, 18, 19, 20, 21, 22, 23, SAMPLED_PC };

	return order[number];
}
#else
#define CODE_MASK ((UINT64_C(1) << 48) - 1)
#define SAMPLED_PC 32
#define FRAMES_END_AT_RECORD false

static unsigned sampled_as(size_t number)
{
	return (unsigned)number;
}
#endif

static const uint8_t restored[] = { RESTORED_REGISTERS };

static const struct frame_rule frame_pointer_rule = {
	RULE_OFFSETS,
	.has_frame_record = true,
	.cfa_register = FRAME_POINTER,
	.cfa_offset = 16,
	.saved_at = { [SAVED_RETURN_ADDRESS] = -8, [SAVED_FRAME_POINTER] = -16 },
};

uint64_t unwind_code_address(uint64_t word)
{
	return word & CODE_MASK;
}

bool unwind_start(struct unwinder *unwinder, const struct sample *sample)
{
	if (!sample->registers || !sample->stack || !SAMPLE_REGS_MASK)
		return false;
	unwind_start_at(unwinder, sample_register(sample, sampled_as(STACK_POINTER)),
	                sample_register(sample, SAMPLED_PC), sample->stack, sample->stack_size);
	for (size_t number = 0; number < UNWIND_REGISTERS; number++)
		unwinder->registers[number] = sample_register(sample, sampled_as(number));
	return true;
}

void unwind_start_at(struct unwinder *unwinder, uint64_t sp, uint64_t pc, const unsigned char *stack, size_t size)
{
	*unwinder = (struct unwinder){ pc,
		                       .pc_is_exact = true,
		                       .registers[STACK_POINTER] = sp,
		                       .stack_base = sp,
		                       .stack = stack,
		                       .stack_size = size };
}

bool unwind_load(const struct unwinder *unwinder, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - unwinder->stack_base;

	if (unwinder->stack_size < sizeof(*value) || offset > unwinder->stack_size - sizeof(*value))
		return false;
	memcpy(value, unwinder->stack + offset, sizeof(*value));
	return true;
}

static bool step_by_offsets(const struct frame_rule *rule, const struct unwinder *frame, struct unwinder *caller)
{
	uint64_t cfa = frame->registers[rule->cfa_register] + (uint64_t)rule->cfa_offset;

	if (frame->sp_is_unknown && !rule->has_frame_record)
		return false;
	if (frame->sp_is_unknown)
		cfa = frame->registers[FRAME_POINTER] - (uint64_t)rule->saved_at[SAVED_FRAME_POINTER];
	caller->registers[STACK_POINTER] = cfa;
	for (size_t i = 0; i < SAVED_REGISTERS; i++) {
		uint64_t slot = cfa + (uint64_t)rule->saved_at[i];

		/* In an epilogue a register's slot may be below the stack pointer: it has been restored already. */
		if (rule->saved_at[i] && !unwind_load(frame, slot, &caller->registers[restored[i]]) &&
		    i == SAVED_RETURN_ADDRESS)
			return false;
	}
	/* Only a function that was broken into can still have its return address in a register. */
	return rule->saved_at[SAVED_RETURN_ADDRESS] || frame->pc_is_exact;
}

static bool step(const struct frame_rule *rule, const struct unwinder *frame, struct unwinder *caller)
{
	if (rule->kind == RULE_NONE)
		return step_by_offsets(&frame_pointer_rule, frame, caller);
	if (rule->kind == RULE_OFFSETS)
		return step_by_offsets(rule, frame, caller);
	return rule->kind == RULE_EXPRESSIONS && !frame->sp_is_unknown && cfi_evaluate(rule, frame, caller);
}

bool unwind_step(struct unwinder *unwinder, const struct frame_rule *rule)
{
	struct unwinder caller = *unwinder;

	if (!step(rule, unwinder, &caller))
		return false;
	caller.pc = unwind_code_address(caller.registers[RETURN_ADDRESS]);
	caller.pc_is_exact = rule->is_signal_frame;
	caller.sp_is_unknown = rule->kind == RULE_NONE && !FRAMES_END_AT_RECORD;

	uint64_t from = unwinder->registers[STACK_POINTER], to = caller.registers[STACK_POINTER];

	/* Only an innermost function can do without any stack. */
	if (!caller.pc || to < from || (to == from && !unwinder->pc_is_exact))
		return false;
	*unwinder = caller;
	return true;
}
