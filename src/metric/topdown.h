/* The top-down tree among a layout's metrics, and where in it a row's bottleneck is. */
#pragma once

#include "metric/metric.h"

struct topdown_node {
	const struct metric *metric;
	const char *parent; /* NULL on the first level */
	unsigned types;     /* a bit for each core type that has it here: on another it may have another parent */
	int depth;          /* from 0 */
	bool has_children;  /* counted or not */
	bool is_open;
};

typedef VEC(struct topdown_node) topdown_nodes;

/*
 * Each before its children, down to so many levels and, unless `open` is NULL, only below those that it names.
 * Where the vendor's tree is not counted, the four metrics of the topdown preset are one.
 */
topdown_nodes topdown_list(const metrics *bound, int levels, const strings *open);
/* "Back end" for tma_backend_bound. To be freed. */
char *topdown_title(const struct topdown_node *node);
/*
 * Moves a path of names from the root on to the nodes that are furthest over their thresholds on a core type. It stays
 * as it is where the row tells nothing, and where the lead of another node is slight.
 */
void topdown_follow(strings *path, const struct report *report, const struct row *row, int type);
