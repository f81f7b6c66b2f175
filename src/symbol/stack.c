#include "symbol/stack.h"

/* The addresses that the kernel found in one mode: where the task was, and then one for each frame record. */
struct chain {
	const uint64_t *at;
	size_t n;
};

static struct chain chain_in(const struct sample *sample, uint64_t context)
{
	size_t first = 0, end;

	while (first < sample->n_chain && sample->chain[first++] != context)
		;
	for (end = first; end < sample->n_chain && sample->chain[end] < (uint64_t)PERF_CONTEXT_MAX;)
		end++;
	return (struct chain){ sample->chain ? sample->chain + first : NULL, end - first };
}

/* The last place is kept for the mark. */
static bool add(struct stack *stack, struct location location)
{
	if (stack->depth == STACK_DEPTH_MAX - 1)
		return false;
	stack->frames[stack->depth++] = location;
	return true;
}

/* A wrong step leads to rubbish, so a caller must be code. Gives the rule for the frame, if it was added. */
static bool add_user(struct stack *stack, struct resolver *resolver, struct maps *maps, uint64_t address,
                     struct frame_rule *rule)
{
	struct code_place place = resolver_place(resolver, maps, address);
	const struct dso *dso = place.location.dso;

	if ((!place.is_mapped && stack->depth) || !add(stack, place.location))
		return false;
	if (dso)
		*rule = elf_file_rule(&dso->elf_file, place.location.address);
	else if (place.is_jit)
		*rule = (struct frame_rule){ .kind = maps_jit_keeps_frame_pointers(&resolver->maps_table, maps)
			                                     ? RULE_NONE
			                                     : RULE_NO_FRAME_POINTER };
	else
		*rule = (struct frame_rule){ .kind = RULE_OPAQUE };
	stack->is_whole = rule->kind == RULE_ENTRY;
	return true;
}

void stack_unwind(struct stack *stack, struct resolver *resolver, pid_t pid, struct unwinder *unwinder)
{
	struct maps *maps = maps_table_get(&resolver->maps_table, pid);
	struct unwinder next = *unwinder;
	struct frame_rule rule;

	/* A return address may be past its function's end. */
	while (add_user(stack, resolver, maps, next.pc - !next.pc_is_exact, &rule)) {
		*unwinder = next;
		if (!unwind_step(&next, &rule))
			return;
	}
}

/* How many frame records the kernel had passed when it came to the unwinder's; or SIZE_MAX if it never did. */
static size_t count_records(const struct unwinder *unwinder, uint64_t first_record, size_t most)
{
	uint64_t record = first_record;

	for (size_t n = 0; n < most; n++) {
		if (record == unwinder->registers[FRAME_POINTER])
			return n;
		if (!unwind_load(unwinder, record, &record))
			break;
	}
	return SIZE_MAX;
}

static bool trusts_frame_pointer(const struct frame_rule *rule)
{
	return rule->has_frame_record || rule->kind == RULE_NONE;
}

/* Where the copy has run out, the kernel's chain goes on: through functions that are known to keep a frame record. */
static void go_beyond_copy(struct stack *stack, struct resolver *resolver, const struct sample *sample,
                           const struct unwinder *unwinder, uint64_t first_record)
{
	struct maps *maps = maps_table_get(&resolver->maps_table, sample->head.pid);
	struct chain chain = chain_in(sample, PERF_CONTEXT_USER);
	size_t records = count_records(unwinder, first_record, chain.n);
	uint64_t address = unwinder->pc - !unwinder->pc_is_exact;
	struct frame_rule rule;

	if (records == SIZE_MAX || unwinder->registers[FRAME_POINTER] < unwinder->registers[STACK_POINTER])
		return;
	stack->depth--;
	while (add_user(stack, resolver, maps, address, &rule) && trusts_frame_pointer(&rule) && ++records < chain.n)
		address = unwind_code_address(chain.at[records]) - 1;
}

static void add_from_copy(struct stack *stack, struct resolver *resolver, const struct sample *sample,
                          struct unwinder *unwinder)
{
	uint64_t first_record = unwinder->registers[FRAME_POINTER];
	size_t before = stack->depth;

	stack_unwind(stack, resolver, sample->head.pid, unwinder);
	if (!stack->is_whole && stack->depth > before)
		go_beyond_copy(stack, resolver, sample, unwinder, first_record);
}

/* The C library has no frame pointers, so a chain ends before it reaches the very first frame. */
static bool begins_thread(const struct resolver *resolver, const struct location *frame)
{
	const char *name = resolver_function(resolver, frame->function)->name;

	return strcmp(name, "main") == 0 || strcmp(name, "start_thread") == 0;
}

static void add_from_chain(struct stack *stack, struct resolver *resolver, const struct sample *sample)
{
	struct maps *maps = maps_table_get(&resolver->maps_table, sample->head.pid);
	struct chain chain = chain_in(sample, PERF_CONTEXT_USER);
	struct frame_rule rule;
	bool has_beginning = false;

	for (size_t i = 0;
	     i < chain.n && add_user(stack, resolver, maps, unwind_code_address(chain.at[i]) - !!i, &rule); i++) {
		bool is_known_unsound = rule.kind != RULE_OPAQUE && !trusts_frame_pointer(&rule);

		has_beginning |= begins_thread(resolver, &stack->frames[stack->depth - 1]);
		/* With `fp` the chain is taken as it is. */
		if (stack->is_whole || (is_known_unsound && resolver->dsos.wants_cfi))
			break;
	}
	/* A kernel thread has no other part. */
	stack->is_whole |= has_beginning || (!chain.n && !maps->mappings.n && !maps->denied);
}

size_t stack_finish(struct stack *stack, struct resolver *resolver)
{
	if (!stack->is_whole)
		stack->frames[stack->depth++] = resolver_label(resolver, TRUNCATED_NAME);
	return stack->depth;
}

size_t stack_of_sample(struct resolver *resolver, const struct sample *sample, struct location frames[STACK_DEPTH_MAX])
{
	unsigned mode = sample->head.header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct chain kernel = chain_in(sample, PERF_CONTEXT_KERNEL);
	struct stack stack = { .frames = frames };
	uint64_t ip = sample->head.ip;
	struct unwinder unwinder;

	/* A guest's addresses mean nothing here. */
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) {
		frames[0] = resolver_unknown(resolver, "[guest]");
		return 1;
	}
	for (size_t i = 0; i < kernel.n; i++)
		if (kernel.at[i] >> 63)
			add(&stack, resolver_locate(resolver, sample->head.pid, kernel.at[i] - !!i));
	if (!stack.depth && ip >> 63)
		add(&stack, resolver_locate(resolver, sample->head.pid, ip));

	bool starts_in_kernel = stack.depth > 0;

	if (unwind_start(&unwinder, sample))
		add_from_copy(&stack, resolver, sample, &unwinder);
	else if (sample->chain)
		add_from_chain(&stack, resolver, sample);
	else
		stack.is_whole = true; /* none was asked for */
	/* With :p the sample's own address is the exact one. */
	if (starts_in_kernel == ip >> 63)
		frames[0] = resolver_locate(resolver, sample->head.pid, ip);
	stack.depth = MAX(stack.depth, 1);
	return stack_finish(&stack, resolver);
}
