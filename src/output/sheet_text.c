#include "output/sheet.h"

#include "base/text.h"
#include "output/plain.h"
#include "table/sheet_bands.h"

#define LABEL_WIDTH_MAX 44
#define NUMBER_WIDTH 7
#define INDENT_WIDTH 2 /* for each level of the top-down tree */

static void print_bands(FILE *out, const struct sheet *sheet)
{
	struct sheet_bands bands = sheet_bands_new(*sheet, 0, 0);
	struct line line = { 0 };

	sheet->add_title(sheet, &line);
	plain_put_line(out, &line);
	sheet_bands_labels(&bands, &line);
	plain_put_line(out, &line);
	sheet_bands_header(&bands, &line);
	plain_put_line(out, &line);
	for (size_t subject = 0; subject < sheet->n_subjects; subject++) {
		sheet_bands_subject(&bands, subject, &line);
		plain_put_coloured(out, &line);
	}
	line_free(&line);
}

/* By the last subject, since a baseline may have other results. */
static int label_width(const struct sheet *sheet)
{
	struct sheet_subject last = sheet->read_subject(sheet, sheet->n_subjects - 1);
	int width = 0;

	for (size_t at = 0; at < last.n_results; at++) {
		struct sheet_result result = sheet->read_result(sheet, sheet->n_subjects - 1, at);

		width = MAX(width, INDENT_WIDTH * result.depth + (int)strlen(result.label));
		sheet_result_free(&result);
	}
	sheet_subject_free(&last);
	return MIN(width, LABEL_WIDTH_MAX);
}

/* Two numbers that meet at a sign, which is left out with the second. */
static void add_pair(struct line *line, enum style style, const char *left, const char *sign, const char *right)
{
	line_addf(line, style, " %*s %*s %-*s", NUMBER_WIDTH, left, text_width(sign), *right ? sign : "",
	          NUMBER_WIDTH - 1, right);
}

static const char *words_of(const struct sheet_cell *cell, bool is_header)
{
	return is_header ? cell->heading : cell->shown.text;
}

static void add_cells(const struct sheet *sheet, const sheet_cells *cells, bool is_header, struct line *line)
{
	for (const struct sheet_cell *cell = NULL; (cell = sheet_next_shown(cells, cell));) {
		const struct sheet_cell *next = sheet_next_shown(cells, cell);
		enum style style = is_header ? STYLE_PLAIN : cell->style;

		if (cell->joint)
			continue;
		if (next && next->joint)
			add_pair(line, style, words_of(cell, is_header),
			         next->joint == JOINT_SPREAD ? sheet->glyphs->plus_minus : "-",
			         words_of(next, is_header));
		else
			line_addf(line, style, "%*s", NUMBER_WIDTH + 1, words_of(cell, is_header));
		if (cell->is_significant && !is_header)
			line_add(line, style, "*");
	}
}

static void print_block(FILE *out, const struct sheet *sheet, size_t subject, int width)
{
	struct sheet_subject head = sheet->read_subject(sheet, subject);
	struct line line = { 0 };

	line_add(&line, STYLE_PLAIN, head.title);
	plain_put_line(out, &line);
	for (size_t at = 0; at < head.n_results; at++) {
		struct sheet_result result = sheet->read_result(sheet, subject, at);
		char *label = mem_printf("%*s%s", INDENT_WIDTH * result.depth, "", result.label);

		if (at == 0) {
			line_pad(&line, STYLE_PLAIN, width + 1);
			add_cells(sheet, &result.cells, true, &line);
			plain_put_line(out, &line);
		}
		line_add(&line, STYLE_PLAIN, " ");
		line_add_field(&line, STYLE_PLAIN, label, width, ALIGN_LEFT, sheet->glyphs);
		add_cells(sheet, &result.cells, false, &line);
		plain_put_coloured(out, &line);
		free(label);
		sheet_result_free(&result);
	}
	line_free(&line);
	sheet_subject_free(&head);
}

static void print_blocks(FILE *out, const struct sheet *sheet)
{
	int width = label_width(sheet);

	for (size_t subject = 0; subject < sheet->n_subjects; subject++) {
		fputs(subject ? "\n" : "", out);
		print_block(out, sheet, subject, width);
	}
}

void sheet_print_text(FILE *out, const struct sheet *sheet)
{
	(sheet->has_bands ? print_bands : print_blocks)(out, sheet);
	if (sheet->conclusion)
		fprintf(out, "\n%s\n", sheet->conclusion);
}
