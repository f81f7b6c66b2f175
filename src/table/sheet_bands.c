#include "table/sheet_bands.h"

#define CELL_WIDTH 8
#define BAR_WIDTH 2
#define NAME_WIDTH_MAX 60

/* Every result has the same cells. */
static int band_width(const struct sheet *sheet)
{
	struct sheet_result result = sheet->read_result(sheet, 0, 0);
	int width = sheet->conclusion ? 1 : 0; /* for the mark of a significant change */

	vec_each(cell, &result.cells)
		width += cell->heading ? CELL_WIDTH : 0;
	sheet_result_free(&result);
	return width;
}

struct sheet_bands sheet_bands_new(struct sheet sheet, int width, size_t first)
{
	struct sheet_bands bands = { .sheet = sheet, .name_width = (int)strlen("NAME"), .first = first };

	for (size_t at = 0; at < sheet.n_subjects; at++) {
		struct sheet_subject subject = sheet.read_subject(&sheet, at);

		bands.name_width = MAX(bands.name_width, (int)strlen(subject.title));
		bands.end = bands.n = subject.n_results;
		sheet_subject_free(&subject);
	}
	bands.name_width = MIN(bands.name_width, width ? MAX(width / 3, 1) : NAME_WIDTH_MAX);

	int fitting = (width - bands.name_width) / (band_width(&sheet) + BAR_WIDTH);

	if (width)
		bands.end = MIN(bands.n, first + (size_t)MAX(fitting, 1));
	return bands;
}

static void add_bar(const struct sheet *sheet, enum style style, struct line *line)
{
	line_addf(line, style, " %s", sheet->glyphs->bar);
}

void sheet_bands_labels(const struct sheet_bands *bands, struct line *line)
{
	const struct sheet *sheet = &bands->sheet;

	line_pad(line, STYLE_PLAIN, bands->name_width);
	for (size_t at = bands->first; at < bands->end; at++) {
		struct sheet_result result = sheet->read_result(sheet, 0, at);

		add_bar(sheet, STYLE_DIM, line);
		line_add(line, STYLE_PLAIN, " ");
		line_add_field(line, STYLE_STRONG, result.label, band_width(sheet) - 1, ALIGN_LEFT, sheet->glyphs);
		sheet_result_free(&result);
	}
}

void sheet_bands_header(const struct sheet_bands *bands, struct line *line)
{
	const struct sheet *sheet = &bands->sheet;

	line_add_field(line, STYLE_HEADER, "NAME", bands->name_width, ALIGN_LEFT, sheet->glyphs);
	for (size_t at = bands->first; at < bands->end; at++) {
		struct sheet_result result = sheet->read_result(sheet, 0, at);

		add_bar(sheet, STYLE_HEADER, line);
		for (const struct sheet_cell *cell = NULL; (cell = sheet_next_shown(&result.cells, cell));) {
			if (result.is_sorted_by && cell->joint == JOINT_ASIDE)
				line_addf(line, STYLE_SORTED, "%*s%s", CELL_WIDTH - 1, cell->heading,
				          sheet->glyphs->down);
			else
				line_addf(line, STYLE_HEADER, "%*s", CELL_WIDTH, cell->heading);
		}
		line_add(line, STYLE_HEADER, sheet->conclusion ? " " : "");
		sheet_result_free(&result);
	}
}

void sheet_bands_subject(const struct sheet_bands *bands, size_t subject, struct line *line)
{
	const struct sheet *sheet = &bands->sheet;
	struct sheet_subject head = sheet->read_subject(sheet, subject);

	line_add_field(line, head.is_total ? STYLE_STRONG : STYLE_PLAIN, head.title, bands->name_width, ALIGN_LEFT,
	               sheet->glyphs);
	for (size_t at = bands->first; at < bands->end; at++) {
		struct sheet_result result = sheet->read_result(sheet, subject, at);

		add_bar(sheet, STYLE_DIM, line);
		vec_each(cell, &result.cells)
			if (cell->heading)
				line_add_field(line, cell->style, cell->shown.text, CELL_WIDTH, ALIGN_RIGHT,
				               sheet->glyphs);
		if (sheet->conclusion)
			line_add(line, STYLE_STRONG, sheet_next_shown(&result.cells, NULL)->is_significant ? "*" : " ");
		sheet_result_free(&result);
	}
	sheet_subject_free(&head);
}
