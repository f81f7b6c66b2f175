/*
 * A profile as text, folded stacks or JSON. The monitor comes after this folder, so a profile arrives here as reports.
 */
#pragma once

#include "profile/results.h"

#include <stdio.h>

struct profile_group {
	struct report *report; /* the function table */
	bool is_sampled;
	int leader;      /* -1: a hidden cpu-clock */
	bool *estimates; /* by member */
	bool has_branches;
	struct branch_report branches;
};

struct profile_snapshot {
	const struct layout *layout;
	struct profile_group *groups; /* as in the layout */
	uint64_t time_ns, interval_ns, wall_ns;
	struct sample_tally tally; /* in this interval */
	const notices *notices;
};

/* Shortens long names in the reports. */
void profile_print_text(FILE *out, const struct profile_snapshot *snapshot, const char *hybrid);
void profile_print_json(FILE *out, const struct profile_snapshot *snapshot);

struct folded_stack {
	char *line;
	uint64_t cost;
};

/* Stacks for flame graph tools. Zeroed is empty. */
typedef VEC(struct folded_stack) folded_stacks;

/* A stack_visit, whose context is a folded_stacks. */
void folded_add(void *context, const char *const *names, size_t depth, uint64_t cost);
/* One line for each different stack, in order. Empties the list. */
void folded_print(FILE *out, folded_stacks *stacks);
