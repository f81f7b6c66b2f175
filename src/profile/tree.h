/* Adds stacks up by function, and by path of callers or callees where those are asked for. */
#pragma once

#include "profile/profile.h"
#include "profile/results.h"

struct tree_node {
	uint64_t id, parent, function;
	bool has_below, expanded;
	size_t counted[2]; /* by half: the last stack that was added, so that recursion adds it once */
};

struct tree {
	int n_types;
	size_t n_values;
	VEC(struct tree_node) nodes; /* the first is the total */
	VEC(double) values;
	struct index index;
};

struct tree tree_build(const struct profile *profile, int group, const struct tree_query *query);
void tree_free(struct tree *tree);

/* By enum stack_value. */
static inline double *tree_values(const struct tree *tree, size_t node, enum profile_half half, int type)
{
	return tree->values.at + ((node * 2 + half) * (size_t)tree->n_types + (size_t)type) * tree->n_values;
}
