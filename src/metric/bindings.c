#include "metric/bindings.h"

static void bind(struct layout_binding *binding, const metric_defs *first)
{
	metric_defs defs = { 0 };
	struct error ignored;

	metric_defs_extend(&defs, first);
	metric_defs_extend(&defs, &binding->defs);
	metrics_free(&binding->bound);
	metrics_bind(&binding->bound, &defs, binding->layout, true, &ignored);
	metric_defs_free(&defs);
}

static void binding_free(struct layout_binding *binding)
{
	metrics_free(&binding->bound);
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
	bind(binding, first);
}

void bindings_redo(bindings *all, const metric_defs *first)
{
	vec_each(binding, all)
		bind(*binding, first);
}

const metrics *bindings_find(const bindings *all, const struct layout *layout)
{
	vec_each(binding, all)
		if ((*binding)->layout == layout)
			return &(*binding)->bound;
	return NULL;
}

void bindings_free(bindings *all)
{
	vec_each(binding, all)
		binding_free(*binding);
	vec_free(all);
}
