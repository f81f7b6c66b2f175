#include "metric/bindings.h"

static void put_first(struct layout_binding *binding, const metric_defs *first)
{
	metric_defs_free(&binding->first);
	metric_defs_extend(&binding->first, first);
	metrics_free(&binding->bound);
	binding->is_bound = false;
}

/* When first wanted: hundreds of metrics take a while, which would else fall in the interval that has just begun. */
static const metrics *bind(struct layout_binding *binding)
{
	struct error ignored;

	if (!binding->is_bound) {
		metric_defs_extend(&binding->first, &binding->defs);
		metrics_bind(&binding->bound, &binding->first, binding->layout, true, &ignored);
		metric_defs_free(&binding->first);
	}
	binding->is_bound = true;
	return &binding->bound;
}

static void binding_free(struct layout_binding *binding)
{
	metrics_free(&binding->bound);
	metric_defs_free(&binding->first);
	metric_defs_free(&binding->defs);
	layout_unref(binding->layout);
	free(binding);
}

void bindings_set(bindings *all, struct layout *layout, const metric_defs *first, const metric_defs *defs)
{
	struct layout_binding *binding = NULL;

	for (size_t i = all->n; i--;) {
		if (all->at[i]->layout == layout) {
			binding = all->at[i];
		} else if (all->at[i]->layout->references == 1) {
			binding_free(all->at[i]);
			vec_remove(all, i);
		}
	}
	if (!binding) {
		binding = *vec_push(all) = mem_alloc(1, sizeof(*binding));
		binding->layout = layout_ref(layout);
	}
	metric_defs_free(&binding->defs);
	metric_defs_extend(&binding->defs, defs);
	put_first(binding, first);
}

void bindings_redo(bindings *all, const metric_defs *first)
{
	vec_each(binding, all)
		put_first(*binding, first);
}

const metrics *bindings_find(const bindings *all, const struct layout *layout)
{
	vec_each(binding, all)
		if ((*binding)->layout == layout)
			return bind(*binding);
	return NULL;
}

void bindings_free(bindings *all)
{
	vec_each(binding, all)
		binding_free(*binding);
	vec_free(all);
}
