/* The metrics of each layout that is still in use, so that a frame from before an edit keeps its own. */
#pragma once

#include "metric/metric.h"

struct layout_binding {
	struct layout *layout;
	metric_defs defs;  /* that came with the layout */
	metric_defs first; /* that go before those, until it is bound */
	bool is_bound;
	metrics bound;
};

typedef VEC(struct layout_binding *) bindings;

/* Gives the layout these definitions, after those of `first`. Forgets layouts that nothing else refers to. */
void bindings_set(bindings *all, struct layout *layout, const metric_defs *first, const metric_defs *defs);
/* Binds every layout again with other definitions first. */
void bindings_redo(bindings *all, const metric_defs *first);
/* NULL for a layout that was never set. */
const metrics *bindings_find(const bindings *all, const struct layout *layout);
void bindings_free(bindings *all);
