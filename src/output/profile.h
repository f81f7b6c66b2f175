/* A profile as text, folded stacks or JSON. */
#pragma once

#include "profile/profiler.h"

#include <stdio.h>

/* Shortens long names in the reports, and leaves lines out. */
void profile_print_text(FILE *out, const struct profile_snapshot *snapshot, const char *hybrid);
void profile_print_json(FILE *out, const struct profile_snapshot *snapshot);

struct folded_stack {
	char *line;
	uint64_t cost;
};

/* Stacks for flame graph tools. Zeroed is empty. */
typedef VEC(struct folded_stack) folded_stacks;

/* With the costs of a member within the group. */
folded_stacks folded_list(const struct profiler *profiler, int group, int member);
/* One line for each different stack, in order. Empties the list. */
void folded_print(FILE *out, folded_stacks *stacks);
/* For people: the stacks that were blocked longest, each with its share of this time. Empties the list. */
void folded_print_blocked(FILE *out, folded_stacks *stacks, uint64_t elapsed_ns, const char *mark);
