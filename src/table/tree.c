/* Rows nested under their parents. There is no recursion, since a chain of processes can be as long as anyone likes. */
#include "table/internal.h"

struct node {
	size_t parent, first_child, next; /* INDEX_NONE for none */
	size_t walk;                      /* 1 + the node from which the search for cycles reached this one */
};

static void find_parents(struct node *nodes, const struct entry *entries, size_t n)
{
	struct index by_id = { 0 };

	for (size_t i = 0; i < n; i++)
		if (entries[i].row->key.kind == ROW_PLAIN)
			index_add(&by_id, &entries[i].row->key.id, sizeof(uint64_t), i);
	for (size_t i = 0; i < n; i++) {
		uint64_t parent = entries[i].row->parent;

		nodes[i].parent = parent ? index_find(&by_id, &parent, sizeof(parent)) : INDEX_NONE;
		nodes[i].first_child = INDEX_NONE;
	}
	index_free(&by_id);
}

/* A reused pid can make a process its own ancestor. */
static void break_cycles(struct node *nodes, size_t n)
{
	for (size_t start = 0; start < n; start++) {
		size_t at = start;

		for (; at != INDEX_NONE && !nodes[at].walk; at = nodes[at].parent)
			nodes[at].walk = start + 1;
		if (at != INDEX_NONE && nodes[at].walk == start + 1)
			nodes[at].parent = INDEX_NONE;
	}
}

/* A filter finds functions, and what hangs under one is part of it. Elsewhere a row brings its ancestors along. */
static void spread_wanted(const struct table *table, const struct node *nodes, bool *wanted, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		if (table->report->view == VIEW_SYMBOL) {
			wanted[i] |= nodes[i].parent != INDEX_NONE;
			continue;
		}
		for (size_t at = nodes[i].parent; wanted[i] && at != INDEX_NONE && !wanted[at]; at = nodes[at].parent)
			wanted[at] = true;
	}
}

/* Chains each node's children in their sorted order, and returns the first root. */
static size_t link_siblings(struct node *nodes, const bool *wanted, size_t n)
{
	size_t roots = INDEX_NONE;

	for (size_t i = n; i-- > 0;) {
		size_t *first = nodes[i].parent == INDEX_NONE ? &roots : &nodes[nodes[i].parent].first_child;

		if (wanted[i]) {
			nodes[i].next = *first;
			*first = i;
		}
	}
	return roots;
}

static bool is_closed(const struct table *table, const struct row *row)
{
	for (size_t i = 0; i < table->options.n_closed; i++)
		if (table->options.closed[i] == row->key.id)
			return true;
	return false;
}

static void describe(const struct table *table, struct entry *sorted, const struct node *nodes, size_t at)
{
	struct entry *entry = &sorted[at];

	if (nodes[at].parent != INDEX_NONE) {
		entry->depth = sorted[nodes[at].parent].depth + 1;
		entry->rails = sorted[nodes[at].parent].rails;
		if (nodes[at].next != INDEX_NONE && entry->depth <= TREE_DEPTH_DRAWN)
			entry->rails |= UINT64_C(1) << (entry->depth - 1);
	}
	entry->has_children = nodes[at].first_child != INDEX_NONE;
	entry->closed = entry->has_children && is_closed(table, entry->row);
	/* A profile holds only the rows below those that were opened. */
	if (table->report->view == VIEW_SYMBOL && !entry->has_children)
		entry->has_children = entry->closed = entry->row->has_below;
}

void table_nest_rows(struct table *table, bool *wanted)
{
	size_t n = table->entries.n - table->n_leading;
	struct entry *sorted =
		memcpy(mem_alloc(n, sizeof(*sorted)), table->entries.at + table->n_leading, n * sizeof(*sorted));
	struct node *nodes = mem_alloc(n, sizeof(*nodes));

	find_parents(nodes, sorted, n);
	break_cycles(nodes, n);
	spread_wanted(table, nodes, wanted, n);
	table->entries.n = table->n_leading;
	for (size_t at = link_siblings(nodes, wanted, n); at != INDEX_NONE;) {
		describe(table, sorted, nodes, at);
		*vec_push(&table->entries) = sorted[at];
		if (sorted[at].has_children && !sorted[at].closed) {
			at = nodes[at].first_child;
			continue;
		}
		while (nodes[at].next == INDEX_NONE && nodes[at].parent != INDEX_NONE)
			at = nodes[at].parent;
		at = nodes[at].next;
	}
	free(nodes);
	free(sorted);
}
