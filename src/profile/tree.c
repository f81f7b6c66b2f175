#include "profile/tree.h"

struct growth {
	struct tree *tree;
	const struct tree_query *query;
	const struct hist_entry *stack;
	size_t serial;
};

static bool is_expanded(const struct tree_query *query, uint64_t id)
{
	for (size_t i = 0; i < query->n_expanded; i++)
		if (query->expanded[i] == id)
			return true;
	return false;
}

static size_t node_for(const struct growth *growth, uint64_t parent, uint64_t function)
{
	struct tree *tree = growth->tree;
	uint64_t path[] = { parent, function, growth->query->direction };
	uint64_t id = parent ? hash_bytes(path, sizeof(path)) | 1 : function;
	size_t at = index_add(&tree->index, &id, sizeof(id), tree->nodes.n);

	if (at == tree->nodes.n) {
		*vec_push(&tree->nodes) = (struct tree_node){
			.id = id, .parent = parent, .function = function, .expanded = is_expanded(growth->query, id)
		};
		for (size_t i = 0; i < 2 * (size_t)tree->n_types * tree->n_values; i++)
			(void)vec_push(&tree->values);
	}
	return at;
}

static void add_stack(const struct growth *growth, size_t node, enum profile_half half)
{
	struct tree *tree = growth->tree;
	double *values = tree_values(tree, node, half, growth->stack->type);

	if (tree->nodes.at[node].counted[half] == growth->serial)
		return;
	tree->nodes.at[node].counted[half] = growth->serial;
	for (size_t i = 0; i < tree->n_values; i++)
		values[i] += growth->stack->values[i];
}

/* Self is what a path's innermost function spent itself: the last on it for callees, the first for callers. */
static void follow(const struct growth *growth, size_t start)
{
	bool callees = growth->query->direction == TREE_CALLEES;
	size_t end = callees ? 0 : growth->stack->n_words - 1;
	uint64_t parent = 0;

	for (size_t at = start;; at = callees ? at - 1 : at + 1) {
		size_t position = node_for(growth, parent, growth->stack->words[at]);
		struct tree_node *node = &growth->tree->nodes.at[position];

		add_stack(growth, position, PROFILE_CHILDREN);
		if (MIN(at, start) == 0)
			add_stack(growth, position, PROFILE_SELF);
		node->has_below |= at != end;
		if (at == end || !node->expanded)
			return;
		parent = node->id;
	}
}

struct tree tree_build(const struct profile *profile, int group, const struct tree_query *query)
{
	struct tree tree = { .n_types = profile->layout->n_types,
		             .n_values = STACK_COUNTS + (size_t)profile->layout->groups.at[group].n_members };
	struct growth growth = { &tree, query, NULL, 0 };
	size_t total = node_for(&growth, 0, 0);

	vec_each(entry, &profile->stacks.entries) {
		if ((*entry)->group != group || (*entry)->values[STACK_SAMPLES] == 0)
			continue;
		growth.stack = *entry;
		growth.serial++;
		add_stack(&growth, total, PROFILE_SELF);
		add_stack(&growth, total, PROFILE_CHILDREN);
		for (size_t i = 0; i < growth.stack->n_words; i++)
			if (!query->root || query->root == growth.stack->words[i])
				follow(&growth, i);
	}
	return tree;
}

void tree_free(struct tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->values);
	index_free(&tree->index);
}
