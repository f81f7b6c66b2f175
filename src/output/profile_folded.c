/* Folded stacks: "main;parse;read 1234". */
#include "output/profile.h"

#include "base/text.h"
#include "table/number.h"

#include <inttypes.h>

#define BLOCKED_SHOWN 10

struct folding {
	folded_stacks stacks;
	int member;
};

static void add_stack(void *context, const struct stack_costs *stack)
{
	struct folding *folding = context;
	char *line = NULL;

	if (!stack->costs[folding->member])
		return;
	for (size_t i = stack->depth; i--;) {
		char *name = text_printable(stack->functions[i]->name, strlen(stack->functions[i]->name));

		/* Java's names are full of them. */
		for (char *at = name; (at = strchr(at, ';'));)
			*at = ':';
		mem_append(&line, "%s%s", line ? ";" : "", name);
		free(name);
	}
	*vec_push(&folding->stacks) = (struct folded_stack){ line, stack->costs[folding->member] };
}

folded_stacks folded_list(const struct profiler *profiler, int group, int member)
{
	struct folding folding = { .member = member };

	profiler_each_stack(profiler, group, add_stack, &folding);
	return folding.stacks;
}

static int by_line(const void *a, const void *b)
{
	return strcmp(((const struct folded_stack *)a)->line, ((const struct folded_stack *)b)->line);
}

static int by_cost(const void *a, const void *b)
{
	return COMPARE(((const struct folded_stack *)b)->cost, ((const struct folded_stack *)a)->cost) ?: by_line(a, b);
}

static void merge(folded_stacks *stacks)
{
	size_t n = 0;

	vec_sort(stacks, by_line);
	vec_each(stack, stacks) {
		if (n && by_line(&stacks->at[n - 1], stack) == 0) {
			stacks->at[n - 1].cost += stack->cost;
			free(stack->line);
		} else {
			stacks->at[n++] = *stack;
		}
	}
	stacks->n = n;
}

void folded_print(FILE *out, folded_stacks *stacks)
{
	merge(stacks);
	vec_each(stack, stacks) {
		fprintf(out, "%s %" PRIu64 "\n", stack->line, stack->cost);
		free(stack->line);
	}
	vec_free(stacks);
}

void folded_print_blocked(FILE *out, folded_stacks *stacks, uint64_t elapsed_ns, const char *mark)
{
	merge(stacks);
	vec_sort(stacks, by_cost);
	if (stacks->n)
		fputs("Stacks blocked longest; a thread that never runs is at 100%\n BLOCKED     TIME  STACK\n", out);
	vec_each(stack, stacks) {
		char *share = mem_printf("%s%.1f%%", mark, 100 * (double)stack->cost / (double)MAX(elapsed_ns, 1));

		if (stack < stacks->at + BLOCKED_SHOWN)
			fprintf(out, "%8s %8s  %s\n", share, number_time((double)stack->cost).text, stack->line);
		free(share);
		free(stack->line);
	}
	fputs(stacks->n ? "\n" : "", out);
	vec_free(stacks);
}
