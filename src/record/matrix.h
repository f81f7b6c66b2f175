/* A table of numbers, stored column by column as the small differences from a prediction. */
#pragma once

#include "record/wire.h"

#define MATRIX_ROWS_MAX ((size_t)1 << 20)

/*
 * Column 0 names each row's model: the row of the key frame's matrix that it resembles, counted from 1. With 0 there,
 * the model is the row above.
 */
struct matrix {
	size_t rows, columns;
	uint64_t *cells;
};

struct matrix matrix_new(size_t rows, size_t columns);
void matrix_free(struct matrix *matrix);

static inline uint64_t *matrix_row(const struct matrix *matrix, size_t row)
{
	return matrix->cells + row * matrix->columns;
}

/*
 * `key` is empty in a key frame, and otherwise has the same columns. drivers[c] is an earlier column that column c
 * tends to be proportional to; 0 or a NULL array for none.
 */
void matrix_put(bytes *out, const struct matrix *matrix, const struct matrix *key, const size_t *drivers);
/* Empty on failure. */
struct matrix matrix_get(struct cursor *in, size_t columns, const struct matrix *key);
