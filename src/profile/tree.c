#include "profile/tree.h"

#define FLAME_SHARE_LEAST 0.0005 /* of the zoom: under a column, or a pixel */

struct growth {
	struct tree *tree;
	const struct tree_query *query;
	const struct hist_entry *entry;
	size_t serial;
	uint64_t functions[STACK_DEPTH_MAX + 1]; /* the entry's, if it is a stack */
};

static bool is_expanded(const struct tree_query *query, uint64_t id)
{
	for (size_t i = 0; i < query->n_expanded; i++)
		if (query->expanded[i] == id)
			return true;
	return false;
}

static uint64_t path_id(const struct growth *growth, uint64_t parent, uint64_t step)
{
	uint64_t path[] = { parent, step, growth->query->direction };

	return parent ? hash_bytes(path, sizeof(path)) | 1 : step;
}

static size_t node_for(const struct growth *growth, uint64_t parent, uint64_t function)
{
	struct tree *tree = growth->tree;
	uint64_t id = path_id(growth, parent, function);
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

/* An off-CPU stack has as its time that part of its first member which is of threads that have woken. */
static double value_of(const struct tree *tree, const struct hist_entry *entry, size_t value)
{
	return entry->values[tree->omits_sleepers && value == STACK_COUNTS ? STACK_NS : value];
}

static bool has_sleepers_and_others(const struct profile *profile)
{
	bool has_sleepers = false, has_others = false;

	vec_each(entry, &profile->stacks.entries) {
		has_sleepers |= (*entry)->values[STACK_COUNTS] > (*entry)->values[STACK_NS] + 1;
		has_others |= (*entry)->values[STACK_NS] > 0;
	}
	return has_sleepers && has_others;
}

static void add_entry(const struct growth *growth, size_t node, enum profile_half half)
{
	struct tree *tree = growth->tree;
	double *values = tree_values(tree, node, half, growth->entry->type);

	if (tree->nodes.at[node].counted[half] == growth->serial)
		return;
	tree->nodes.at[node].counted[half] = growth->serial;
	for (size_t i = 0; i < tree->n_values; i++)
		values[i] += value_of(tree, growth->entry, i);
}

/* False for one that is not of the group, or has nothing yet. */
static bool take_entry(struct growth *growth, const struct hist_entry *entry, int group)
{
	growth->entry = entry;
	growth->serial++;
	return entry->group == group && entry->values[STACK_SAMPLES] != 0;
}

static bool take_stack(struct growth *growth, const struct profile *profile, const struct hist_entry *entry, int group)
{
	if (!take_entry(growth, entry, group) || profile_leaves_out(profile, entry))
		return false;
	for (size_t i = 0; i < entry->n_words; i++)
		growth->functions[i] = entry->words[i] & 1 ? entry->words[i]
		                                           : resolver_function(&profile->resolver, entry->words[i])->id;
	return true;
}

static struct tree start_with_total(const struct profile *profile, int group, bool omits_sleepers)
{
	struct tree tree = { .n_types = profile->layout->n_types,
		             .n_values = profile_values(profile, group),
		             .omits_sleepers = omits_sleepers && has_sleepers_and_others(profile) };
	struct growth growth = { &tree, &(struct tree_query){ 0 }, .serial = 0 };
	size_t total = node_for(&growth, 0, 0);

	vec_each(entry, &profile->stacks.entries) {
		if (take_entry(&growth, *entry, group) && !profile_leaves_out(profile, *entry)) {
			add_entry(&growth, total, PROFILE_SELF);
			add_entry(&growth, total, PROFILE_CHILDREN);
		}
	}
	return tree;
}

/* Self is what a path's innermost function spent itself: the last on it for callees, the first for callers. */
static void follow(const struct growth *growth, size_t start)
{
	bool callees = growth->query->direction == TREE_CALLEES;
	size_t end = callees ? 0 : growth->entry->n_words - 1;
	uint64_t parent = 0;

	for (size_t at = start;; at = callees ? at - 1 : at + 1) {
		size_t position = node_for(growth, parent, growth->functions[at]);
		struct tree_node *node = &growth->tree->nodes.at[position];

		add_entry(growth, position, PROFILE_CHILDREN);
		if (MIN(at, start) == 0)
			add_entry(growth, position, PROFILE_SELF);
		node->has_below |= at != end;
		if (at == end || !node->expanded)
			return;
		parent = node->id;
	}
}

/* By path: the cost of the member that gives the widths. Path 0 is the whole. */
struct widths {
	VEC(double) costs;
	struct index index;
};

static double *width_of(struct widths *widths, uint64_t path)
{
	size_t at = index_add(&widths->index, &path, sizeof(path), widths->costs.n);

	return at == widths->costs.n ? vec_push(&widths->costs) : &widths->costs.at[at];
}

/* Fills in the paths to each frame of the stack. False if none is the zoom. */
static bool list_paths(const struct growth *growth, uint64_t *paths)
{
	bool is_in_zoom = !growth->query->root;

	paths[growth->entry->n_words] = 0;
	for (size_t at = growth->entry->n_words; at--;) {
		paths[at] = path_id(growth, paths[at + 1], growth->functions[at]);
		is_in_zoom |= paths[at] == growth->query->root;
	}
	return is_in_zoom;
}

/* In two passes, since most paths are too narrow to be worth a node. */
static void grow_flames(struct growth *growth, const struct profile *profile, int group)
{
	uint64_t paths[STACK_DEPTH_MAX + 2];
	struct widths widths = { 0 };

	vec_each(entry, &profile->stacks.entries) {
		if (!take_stack(growth, profile, *entry, group) || !list_paths(growth, paths))
			continue;
		for (size_t at = 0; at <= (*entry)->n_words; at++)
			*width_of(&widths, paths[at]) +=
				value_of(growth->tree, *entry, STACK_COUNTS + (size_t)growth->query->member);
	}

	double least = *width_of(&widths, 0) * FLAME_SHARE_LEAST;

	vec_each(entry, &profile->stacks.entries) {
		if (!take_stack(growth, profile, *entry, group) || !list_paths(growth, paths))
			continue;
		for (size_t at = (*entry)->n_words; at-- && *width_of(&widths, paths[at]) > least;) {
			size_t node = node_for(growth, paths[at + 1], growth->functions[at]);

			add_entry(growth, node, PROFILE_CHILDREN);
			if (at == 0)
				add_entry(growth, node, PROFILE_SELF);
		}
	}
	vec_free(&widths.costs);
	index_free(&widths.index);
}

struct tree tree_build(const struct profile *profile, int group, const struct tree_query *query)
{
	struct tree tree = start_with_total(profile, group, query->omits_sleepers);
	struct growth growth = { &tree, query, .serial = 0 };

	if (query->direction == TREE_FLAME) {
		grow_flames(&growth, profile, group);
		return tree;
	}
	vec_each(entry, &profile->stacks.entries) {
		if (!take_stack(&growth, profile, *entry, group))
			continue;
		for (size_t i = 0; i < (*entry)->n_words; i++)
			if (!query->root || query->root == growth.functions[i])
				follow(&growth, i);
	}
	return tree;
}

/* The line that an inlined function was called at has that function's costs as it would any callee's. */
static void add_lines(const struct growth *growth, struct resolver *resolver, const struct address_key *key,
                      uint64_t function)
{
	uint64_t innermost = resolver_line(resolver, &key->location);

	for (const struct source_line *line = source_lines_find(&resolver->lines, innermost); line;
	     line = source_lines_find(&resolver->lines, line->caller)) {
		size_t at = node_for(growth, function, source_line_hash(line));

		growth->tree->nodes.at[at].function = function;
		growth->tree->nodes.at[at].line = line->id;
		add_entry(growth, at, PROFILE_CHILDREN);
		if (key->is_self && line->id == innermost)
			add_entry(growth, at, PROFILE_SELF);
	}
}

struct tree tree_of_lines(struct profile *profile, int group, uint64_t function)
{
	struct tree tree = start_with_total(profile, group, false);
	struct growth growth = { &tree, &(struct tree_query){ 0 }, .serial = 0 };

	vec_each(entry, &profile->addresses.entries) {
		const struct address_key *key = (const void *)(*entry)->words;
		const struct function *found = resolver_function(&profile->resolver, key->location.function);
		/* Without symbols, the addresses of calls say nothing that the stacks do not. */
		bool is_unknown = function_is_unnamed(found->name);

		if (take_entry(&growth, *entry, group) && (key->is_self || !is_unknown) &&
		    (function == LINES_OF_ALL || function == found->id || (function == LINES_OF_UNKNOWN && is_unknown)))
			add_lines(&growth, &profile->resolver, key, found->id);
	}
	return tree;
}

void tree_free(struct tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->values);
	index_free(&tree->index);
}
