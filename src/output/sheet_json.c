#include "output/sheet.h"

#include "output/export.h"

static void put_value(struct json *json, const char *key, const struct sheet_value *value)
{
	switch (value->type) {
	case SHEET_TEXT:
		json_text(json, key, value->text);
		break;
	case SHEET_INTEGER:
		json_uint(json, key, value->integer);
		break;
	case SHEET_REAL:
		export_put_real(json_key(json, key), value->real, "null");
		break;
	case SHEET_FLAG:
		json_bool(json, key, value->integer);
		break;
	case SHEET_REALS:
		json_open(json, key, '[');
		for (size_t i = 0; i < value->integer; i++)
			export_put_real(json_key(json, NULL), value->reals[i], "null");
		json_close(json, ']');
		break;
	case SHEET_ABSENT:
		break;
	}
}

static void close_group(struct json *json, const struct sheet_cell *last)
{
	if (last && last->json_group)
		json_close(json, last->json ? '}' : ']');
}

static void put_cells(struct json *json, const sheet_cells *cells)
{
	const struct sheet_cell *last = NULL;

	vec_each(cell, cells) {
		if (cell->value.type == SHEET_ABSENT || (!cell->json && !cell->json_group))
			continue;
		if (!last || strcmp(last->json_group ?: "", cell->json_group ?: "") != 0) {
			close_group(json, last);
			if (cell->json_group)
				json_open(json, cell->json_group, cell->json ? '{' : '[');
		}
		put_value(json, cell->json, &cell->value);
		last = cell;
	}
	close_group(json, last);
}

static void put_subject(struct json *json, const struct sheet *sheet, size_t subject, const struct sheet_subject *head)
{
	json_open(json, head->json_key, '{');
	put_cells(json, &head->cells);
	json_open(json, "results", '{');
	for (size_t at = 0; at < head->n_results; at++) {
		struct sheet_result result = sheet->read_result(sheet, subject, at);

		json_name(json, result.name);
		json_open(json, NULL, '{');
		put_cells(json, &result.cells);
		json_close(json, '}');
		sheet_result_free(&result);
	}
	json_close(json, '}');
	json_close(json, '}');
}

void sheet_print_json(FILE *out, const struct sheet *sheet)
{
	struct json json = { .out = out };
	sheet_cells cells = sheet->read_head(sheet);
	bool is_in_list = false;

	json_open(&json, NULL, '{');
	put_cells(&json, &cells);
	vec_free(&cells);
	for (size_t subject = 0; subject < sheet->n_subjects; subject++) {
		struct sheet_subject head = sheet->read_subject(sheet, subject);

		if (!head.json_key && !is_in_list)
			json_open(&json, sheet->json_list, '[');
		is_in_list = !head.json_key;
		put_subject(&json, sheet, subject, &head);
		sheet_subject_free(&head);
	}
	if (!is_in_list)
		json_open(&json, sheet->json_list, '[');
	json_close(&json, ']');
	export_put_notices(&json, sheet->notices);
	json_close(&json, '}');
}
