/* Folded stacks: "main;parse;read 1234". */
#include "output/profile.h"

#include "base/text.h"

#include <inttypes.h>

void folded_add(void *context, const char *const *names, size_t depth, uint64_t cost)
{
	folded_stacks *stacks = context;
	char *line = NULL;

	if (!cost)
		return;
	for (size_t i = 0; i < depth; i++) {
		char *name = text_printable(names[i], strlen(names[i]));

		/* Java's names are full of them. */
		for (char *at = name; (at = strchr(at, ';'));)
			*at = ':';
		mem_append(&line, "%s%s", i ? ";" : "", name);
		free(name);
	}
	*vec_push(stacks) = (struct folded_stack){ line, cost };
}

static int by_line(const void *a, const void *b)
{
	return strcmp(((const struct folded_stack *)a)->line, ((const struct folded_stack *)b)->line);
}

void folded_print(FILE *out, folded_stacks *stacks)
{
	vec_sort(stacks, by_line);
	vec_each(stack, stacks) {
		if (stack + 1 < stacks->at + stacks->n && by_line(stack, stack + 1) == 0)
			stack[1].cost += stack->cost;
		else
			fprintf(out, "%s %" PRIu64 "\n", stack->line, stack->cost);
		free(stack->line);
	}
	vec_free(stacks);
}
