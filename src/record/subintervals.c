#include "record/subintervals.h"

#include "record/description.h"
#include "record/payload.h"

/* After the model in column 0, which is the row above. The words follow. */
enum {
	SUBINTERVAL_SLICE = 1,
	SUBINTERVAL_NUMBER,
	SUBINTERVAL_WORDS,
};

/* Counts go with their group's running time. */
static size_t *drivers_of(const struct layout *layout)
{
	size_t *drivers = mem_alloc(SUBINTERVAL_WORDS + layout_words(layout), sizeof(size_t));

	for (size_t m = 0; m < layout->members.n; m++)
		drivers[SUBINTERVAL_WORDS + 2 * layout->groups.n + m] =
			SUBINTERVAL_WORDS + 2 * (size_t)layout_group_of(layout, (int)m) + 1;
	return drivers;
}

void subintervals_put(bytes *out, const struct frame *frame)
{
	if (!frame->subintervals.n ||
	    !payload_fits(frame->layout,
	                  frame->subintervals.n + frame->slices.n + frame->tasks.n + frame->cgroups.n + frame->cpus.n))
		return;

	size_t words = layout_words(frame->layout), *drivers = drivers_of(frame->layout), rows = 0;
	struct matrix matrix = matrix_new(frame->subintervals.n, SUBINTERVAL_WORDS + words);
	bytes part = { 0 };

	vec_each(slice, &frame->slices) {
		for (const struct subinterval *each = frame_subinterval(frame, slice->subinterval); each;
		     each = frame_subinterval(frame, each->next)) {
			uint64_t *row = matrix_row(&matrix, rows++);

			row[SUBINTERVAL_SLICE] = (uint64_t)(slice - frame->slices.at);
			row[SUBINTERVAL_NUMBER] = each->number;
			memcpy(row + SUBINTERVAL_WORDS, subinterval_samples(frame, each), words * sizeof(*row));
		}
	}
	matrix_put(&part, &matrix, &(struct matrix){ 0 }, drivers);
	wire_put_part(out, PART_SUBINTERVALS, &part);
	matrix_free(&matrix);
	free(drivers);
}

void subintervals_get(struct cursor *in, struct frame *frame)
{
	size_t words = layout_words(frame->layout);
	struct matrix matrix = matrix_get(in, SUBINTERVAL_WORDS + words, &(struct matrix){ 0 });

	/* From the last, since each is linked in front of its slice's others. */
	for (size_t i = matrix.rows; i-- && wire_check(in, payload_fits(frame->layout, frame->subintervals.n + 1));) {
		const uint64_t *row = matrix_row(&matrix, i);

		if (!wire_check(in, row[SUBINTERVAL_SLICE] < frame->slices.n && row[SUBINTERVAL_NUMBER] < SUBINTERVALS))
			break;

		struct subinterval *added = frame_add_subinterval(frame, &frame->slices.at[row[SUBINTERVAL_SLICE]],
		                                                  (unsigned)row[SUBINTERVAL_NUMBER]);

		memcpy(subinterval_samples(frame, added), row + SUBINTERVAL_WORDS, words * sizeof(*row));
	}
	matrix_free(&matrix);
}
