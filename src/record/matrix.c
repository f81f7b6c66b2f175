#include "record/matrix.h"

#define RATIO_BITS 24
#define SAMPLE_ROWS 48

/* Stored in recordings. All arithmetic wraps, so a poor prediction costs bytes and never accuracy. */
enum method {
	PREDICT_ZERO,
	PREDICT_ABOVE,
	PREDICT_MODEL,
	PREDICT_DRIVER, /* equal to another column */
	PREDICT_RATIO,  /* in the same proportion to another column as in the model */
};

struct predictor {
	enum method method;
	size_t driver;
};

struct matrix matrix_new(size_t rows, size_t columns)
{
	return (struct matrix){ rows, columns, mem_alloc(rows * columns, sizeof(uint64_t)) };
}

void matrix_free(struct matrix *matrix)
{
	free(matrix->cells);
	*matrix = (struct matrix){ 0 };
}

static uint64_t predict(const struct matrix *matrix, const struct matrix *key, size_t row, size_t column,
                        struct predictor by)
{
	const uint64_t *here = matrix_row(matrix, row);
	const uint64_t *above = row ? here - matrix->columns : NULL;
	const uint64_t *model = column && here[0] ? matrix_row(key, here[0] - 1) : above;

	if (by.method == PREDICT_DRIVER)
		return here[by.driver];
	if (by.method == PREDICT_ABOVE)
		return above ? above[column] : 0;
	if (by.method == PREDICT_ZERO || !model)
		return 0;
	if (by.method == PREDICT_MODEL || !model[by.driver])
		return model[column];
	return (here[by.driver] * ((model[column] << RATIO_BITS) / model[by.driver])) >> RATIO_BITS;
}

/* Zigzag: small differences of either sign become small numbers. */
static uint64_t residue(const struct matrix *matrix, const struct matrix *key, size_t row, size_t column,
                        struct predictor by)
{
	uint64_t difference = matrix_row(matrix, row)[column] - predict(matrix, key, row, column, by);

	return (difference << 1) ^ (0 - (difference >> 63));
}

static unsigned sampled_bits(const struct matrix *matrix, const struct matrix *key, size_t column, struct predictor by)
{
	unsigned bits = 0;

	/* An odd stride, as slices often alternate between two CPUs. */
	for (size_t row = 0; row < matrix->rows; row += (matrix->rows / SAMPLE_ROWS) | 1) {
		uint64_t left = residue(matrix, key, row, column, by);

		bits += left ? 64 - (unsigned)__builtin_clzll(left) : 0;
	}
	return bits;
}

static struct predictor choose_predictor(const struct matrix *matrix, const struct matrix *key, size_t column,
                                         size_t driver)
{
	size_t left = column ? column - 1 : 0;
	const struct predictor candidates[] = {
		{ PREDICT_ZERO, 0 },        { PREDICT_ABOVE, 0 },      { PREDICT_MODEL, 0 },
		{ PREDICT_DRIVER, driver }, { PREDICT_RATIO, driver }, { PREDICT_DRIVER, left },
		{ PREDICT_RATIO, left },
	};
	struct predictor best = candidates[0];
	unsigned fewest = UINT_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(candidates) && fewest; i++) {
		if (candidates[i].method >= PREDICT_DRIVER && !candidates[i].driver)
			continue;

		unsigned bits = sampled_bits(matrix, key, column, candidates[i]);

		if (bits < fewest) {
			fewest = bits;
			best = candidates[i];
		}
	}
	return best;
}

void matrix_put(bytes *out, const struct matrix *matrix, const struct matrix *key, const size_t *drivers)
{
	wire_put(out, matrix->rows);
	for (size_t column = 0; matrix->rows && column < matrix->columns; column++) {
		struct predictor by = choose_predictor(matrix, key, column, drivers ? drivers[column] : 0);

		wire_put(out, by.method);
		if (by.method >= PREDICT_DRIVER)
			wire_put(out, by.driver);
		for (size_t row = 0; row < matrix->rows; row++)
			wire_put(out, residue(matrix, key, row, column, by));
	}
}

static void get_column(struct cursor *in, struct matrix *matrix, const struct matrix *key, size_t column)
{
	struct predictor by = { .method = (enum method)wire_get(in, column ? PREDICT_RATIO : PREDICT_ABOVE) };

	if (by.method >= PREDICT_DRIVER)
		by.driver = wire_get(in, column - 1);
	for (size_t row = 0; row < matrix->rows && !in->failed; row++) {
		uint64_t left = wire_get(in, UINT64_MAX);
		uint64_t value = predict(matrix, key, row, column, by) + ((left >> 1) ^ (0 - (left & 1)));

		wire_check(in, column || value <= key->rows);
		matrix_row(matrix, row)[column] = value;
	}
}

struct matrix matrix_get(struct cursor *in, size_t columns, const struct matrix *key)
{
	/* Every cell takes a byte at least, so a false size cannot claim much memory. */
	size_t rows = wire_get(in, MIN(MATRIX_ROWS_MAX, (size_t)(in->end - in->at) / columns));
	struct matrix matrix = matrix_new(rows, columns);

	for (size_t column = 0; rows && column < columns; column++)
		get_column(in, &matrix, key, column);
	if (in->failed)
		matrix.rows = 0;
	return matrix;
}
