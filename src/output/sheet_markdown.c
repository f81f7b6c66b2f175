#include "output/sheet.h"

#include "base/text.h"

static void put_joined(FILE *out, enum sheet_joint joint, const char *words)
{
	static const char *const signs[] = {
		[JOINT_SPREAD] = " ± ", [JOINT_RANGE] = " … ", [JOINT_CHANGE] = " → ", [JOINT_ASIDE] = " ("
	};

	if (!*words && joint != JOINT_CHANGE)
		return;
	fputs(signs[joint], out);
	text_put_markdown(out, words);
	fputs(joint == JOINT_ASIDE ? ")" : "", out);
}

/* Cells that are joined share a column. Returns how many columns there are. */
static size_t put_cells(FILE *out, const sheet_cells *cells, bool is_header)
{
	size_t columns = 0;

	for (const struct sheet_cell *cell = sheet_next_shown(cells, NULL); cell; columns++) {
		bool is_bold = cell->is_significant && !is_header;

		fputs(is_bold ? " **" : " ", out);
		text_put_markdown(out, is_header ? cell->heading : cell->shown.text);
		while ((cell = sheet_next_shown(cells, cell)) && cell->joint)
			put_joined(out, cell->joint, is_header ? cell->heading : cell->shown.text);
		fputs(is_bold ? "** \\* |" : " |", out);
	}
	return columns;
}

/* Ends the header, and writes the line below it. */
static void put_alignment(FILE *out, size_t columns_of_numbers)
{
	fputs("\n|---|", out);
	for (size_t i = 0; i < columns_of_numbers; i++)
		fputs("--:|", out);
	putc('\n', out);
}

static void put_label(FILE *out, const char *label, int depth)
{
	putc(' ', out);
	for (int level = 0; level < depth; level++)
		fputs("&emsp;", out);
	text_put_markdown(out, label);
	fputs(" |", out);
}

static void put_band_labels(FILE *out, const struct sheet *sheet, size_t n_results)
{
	fprintf(out, "| %s |", sheet->caption);
	for (size_t at = 0; at < n_results; at++) {
		struct sheet_result result = sheet->read_result(sheet, 0, at);

		put_label(out, result.label, 0);
		sheet_result_free(&result);
	}
	put_alignment(out, n_results);
}

static void put_band_line(FILE *out, const struct sheet *sheet, size_t subject, const struct sheet_subject *head)
{
	if (subject == 0)
		put_band_labels(out, sheet, head->n_results);
	putc('|', out);
	put_label(out, head->title, 0);
	for (size_t at = 0; at < head->n_results; at++) {
		struct sheet_result result = sheet->read_result(sheet, subject, at);

		put_cells(out, &result.cells, false);
		sheet_result_free(&result);
	}
	putc('\n', out);
}

static void put_block(FILE *out, const struct sheet *sheet, size_t subject, const struct sheet_subject *head)
{
	fputs("### ", out);
	text_put_markdown(out, head->title);
	fputs("\n\n| |", out);
	for (size_t at = 0; at < head->n_results; at++) {
		struct sheet_result result = sheet->read_result(sheet, subject, at);

		if (at == 0)
			put_alignment(out, put_cells(out, &result.cells, true));
		putc('|', out);
		put_label(out, result.label, result.depth);
		put_cells(out, &result.cells, false);
		putc('\n', out);
		sheet_result_free(&result);
	}
	putc('\n', out);
}

void sheet_print_markdown(FILE *out, const struct sheet *sheet)
{
	for (size_t subject = 0; subject < sheet->n_subjects; subject++) {
		struct sheet_subject head = sheet->read_subject(sheet, subject);

		(sheet->has_bands ? put_band_line : put_block)(out, sheet, subject, &head);
		sheet_subject_free(&head);
	}
	if (sheet->conclusion) {
		fputs(sheet->has_bands ? "\n" : "", out);
		text_put_markdown(out, sheet->conclusion);
		putc('\n', out);
	}
	vec_each(notice, sheet->notices) {
		fputs("\n> ", out);
		text_put_markdown(out, notice->text);
		putc('\n', out);
	}
}
