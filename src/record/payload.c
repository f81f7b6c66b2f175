/* What writing and reading a payload share. */
#include "record/payload.h"

/* A report has a count for each row, core type and member, which a small file could otherwise make huge. */
#define REPORT_CELLS_MAX ((size_t)1 << 25)

bool payload_fits(const struct layout *layout, size_t items)
{
	size_t cells_each = (size_t)(layout->n_types + 1) * (layout->members.n + layout->groups.n + 1);

	return items <= MATRIX_ROWS_MAX && items <= REPORT_CELLS_MAX / cells_each;
}

void key_frame_replace(struct key_frame *key, const struct frame *frame, struct matrix tables[N_TABLES])
{
	key_frame_free(key);
	key->layout = layout_ref(frame->layout);
	for (int table = 0; table < N_TABLES; table++) {
		key->tables[table] = tables[table];
		tables[table] = (struct matrix){ 0 };
	}
	vec_each(cgroup, &frame->cgroups)
		strings_add(&key->paths, cgroup->path);
	vec_each(notice, &frame->notices)
		strings_add(&key->notices, notice->text);
}

void key_frame_free(struct key_frame *key)
{
	if (key->layout)
		layout_unref(key->layout);
	for (int table = 0; table < N_TABLES; table++)
		matrix_free(&key->tables[table]);
	strings_free(&key->paths);
	strings_free(&key->notices);
	key->layout = NULL;
}
