#include "output/sheet.h"

#include "base/text.h"
#include "output/export.h"

#include <inttypes.h>

static const struct sheet_cell *find_cell(const sheet_cells *cells, const char *name, size_t length)
{
	vec_each(cell, cells)
		if (cell->csv && strlen(cell->csv) == length && memcmp(cell->csv, name, length) == 0)
			return cell;
	return NULL;
}

static void put_value(FILE *out, const struct sheet_value *value, const char *separator)
{
	if (value->type == SHEET_TEXT)
		text_put_csv(out, value->text ?: "", separator);
	else if (value->type == SHEET_INTEGER)
		fprintf(out, "%" PRIu64, value->integer);
	else if (value->type == SHEET_REAL)
		export_put_real(out, value->real, "");
	else if (value->type == SHEET_FLAG)
		fputs(value->integer ? "true" : "false", out);
}

static void put_line(FILE *out, const char *columns, const sheet_cells *of_subject, const sheet_cells *of_result,
                     const char *separator)
{
	for (const char *name = columns; *name; name += strspn(name, " ")) {
		size_t length = strcspn(name, " ");
		const struct sheet_cell *cell =
			find_cell(of_result, name, length) ?: find_cell(of_subject, name, length);

		if (cell)
			put_value(out, &cell->value, separator);
		name += length;
		fputs(*name ? separator : "\n", out);
	}
}

void sheet_print_csv(FILE *out, const struct sheet *sheet, const char *separator)
{
	export_put_header(out, sheet->csv_columns, separator);
	for (size_t subject = 0; subject < sheet->n_subjects; subject++) {
		struct sheet_subject head = sheet->read_subject(sheet, subject);

		for (size_t at = 0; head.is_in_csv && at < head.n_results; at++) {
			struct sheet_result result = sheet->read_result(sheet, subject, at);

			put_line(out, sheet->csv_columns, &head.cells, &result.cells, separator);
			sheet_result_free(&result);
		}
		sheet_subject_free(&head);
	}
}
