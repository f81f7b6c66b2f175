/* Adds costs up by function, by path of callers or callees, or by source line. */
#pragma once

#include "profile/profile.h"
#include "profile/results.h"

struct tree_node {
	uint64_t id, parent, function;
	uint64_t line; /* in a tree of lines */
	bool has_below, expanded;
	size_t counted[2]; /* by half: the last stack that was added, so that recursion adds it once */
};

struct tree {
	int n_types;
	size_t n_values;
	VEC(struct tree_node) nodes; /* the first is the total */
	VEC(double) values;
	struct index index;
	bool omits_sleepers; /* and there are some */
};

struct tree tree_build(const struct profile *profile, int group, const struct tree_query *query);
/* Of one function, or as for LINES_OF_ALL. Debug data is read as it is needed. */
struct tree tree_of_lines(struct profile *profile, int group, uint64_t function);
void tree_free(struct tree *tree);

/* By enum stack_value. */
static inline double *tree_values(const struct tree *tree, size_t node, enum profile_half half, int type)
{
	return tree->values.at + ((node * 2 + half) * (size_t)tree->n_types + (size_t)type) * tree->n_values;
}
