#include "table/sheet.h"

struct sheet_value sheet_text(const char *text)
{
	return (struct sheet_value){ SHEET_TEXT, .text = text };
}

struct sheet_value sheet_integer(uint64_t integer)
{
	return (struct sheet_value){ SHEET_INTEGER, .integer = integer };
}

struct sheet_value sheet_real(double real)
{
	return (struct sheet_value){ SHEET_REAL, .real = real };
}

struct sheet_value sheet_flag(bool flag)
{
	return (struct sheet_value){ SHEET_FLAG, .integer = flag };
}

struct sheet_value sheet_only_if(bool condition, struct sheet_value value)
{
	return condition ? value : (struct sheet_value){ .type = SHEET_ABSENT };
}

sheet_cells sheet_cells_copy(const struct sheet_cell *cells, size_t n)
{
	return (sheet_cells){ memcpy(mem_alloc(n, sizeof(*cells)), cells, n * sizeof(*cells)), n, n };
}

const struct sheet_cell *sheet_next_shown(const sheet_cells *cells, const struct sheet_cell *after)
{
	for (const struct sheet_cell *cell = after ? after + 1 : cells->at; cell < cells->at + cells->n; cell++)
		if (cell->heading)
			return cell;
	return NULL;
}

void sheet_subject_free(struct sheet_subject *subject)
{
	free(subject->title);
	vec_free(&subject->cells);
}

void sheet_result_free(struct sheet_result *result)
{
	free(result->label);
	vec_free(&result->cells);
}
