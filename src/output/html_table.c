/* Tables, and lines of text, as HTML. */
#include "output/html_parts.h"

#include "base/text.h"
#include "table/command.h"
#include "table/function_name.h"
#include "table/life_bar.h"

#define WIDE_ENOUGH 100000
#define NAME_WIDTH 56

static const char *class_of(enum style style)
{
	static const char *const classes[STYLE_COUNT] = {
		[STYLE_DIM] = "dim",           [STYLE_STRONG] = "strong", [STYLE_ACCENT] = "accent",
		[STYLE_GOOD] = "good",         [STYLE_WARN] = "warn",     [STYLE_BAD] = "bad",
		[STYLE_ESTIMATE] = "estimate", [STYLE_HEADER] = "strong",
	};

	return classes[style] ?: "";
}

struct table_options html_table_options(const struct layout *layout, const char *hybrid)
{
	struct table_options options = { .format = { &glyphs_unicode, .totals = true, .within_error = true },
		                         .width = WIDE_ENOUGH,
		                         .hides_kernel = true };

	table_options_set_hybrid(&options, layout, hybrid);
	return options;
}

void html_put_element(FILE *out, const char *tag, const char *text)
{
	fprintf(out, "<%s>", tag);
	text_put_html(out, text);
	fprintf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

static bool is_shown(const struct column *column)
{
	return column->id.kind != COLUMN_BAR && column->id.kind != COLUMN_STATE;
}

static void put_headers(FILE *out, const struct table *table)
{
	const struct column *end = table->columns.at + table->columns.n;

	fputs("<thead><tr>", out);
	for (const struct column *first = table->columns.at, *column = first; first < end; first = column) {
		int span = 0;

		for (; column < end && column->band == first->band; column++)
			span += is_shown(column);
		fprintf(out, "<th colspan=\"%d\" class=\"%s\">", span, first->band < 0 ? "text" : "text band accent");
		text_put_html(out, first->band < 0 ? "" : table->bands.at[first->band].title);
	}
	fputs("\n<tr>", out);
	vec_each(column, &table->columns) {
		if (!is_shown(column))
			continue;
		fprintf(out, "<th class=\"%s%s\">", column_is_text(column->id.kind) ? "text" : "",
		        column > table->columns.at && column[-1].band != column->band ? " band" : "");
		text_put_html(out, column->header);
		fputs(column->sorted ? glyphs_unicode.down : "", out);
	}
	fputs("</thead>\n", out);
}

static char *shorten(const struct report *report, const struct row *row, enum column_kind kind)
{
	const char *words = cell_words(report, row, kind);

	if (kind == COLUMN_NAME && row->command && report->view == VIEW_PROCESS)
		return command_shorten(row->command, NAME_WIDTH, &glyphs_unicode);
	if (report->view == VIEW_SYMBOL)
		return function_name_shorten(words, NAME_WIDTH, glyphs_unicode.cut);
	return text_printable(kind == COLUMN_NAME && row->detail && report->view == VIEW_CGROUP ? row->detail : words,
	                      SIZE_MAX);
}

static char *words_of(const struct report *report, const struct row *row, enum column_kind kind)
{
	char *words = shorten(report, row, kind);

	if (text_width(words) > NAME_WIDTH && report->view != VIEW_CGROUP) {
		words[text_fit(words, NAME_WIDTH - 1)] = '\0';
		mem_append(&words, "%s", glyphs_unicode.cut);
	}
	return words;
}

static void put_cell(FILE *out, const struct table *table, const struct row *row, const struct column *column)
{
	const char *band = column > table->columns.at && column[-1].band != column->band ? " band" : "";

	if (column_is_text(column->id.kind)) {
		char *words = words_of(table->report, row, column->id.kind);

		fprintf(out, "<td class=\"text%s\">", column->id.kind == COLUMN_NAME ? "" : " dim");
		text_put_html(out, words);
		free(words);
	} else if (column->id.kind == COLUMN_LIFE) {
		char *bar = life_bar_text(table->report, row, &glyphs_unicode, column->width);

		fputs("<td>", out);
		html_put_element(out, "code class=\"accent\"", bar);
		free(bar);
	} else {
		struct cell cell = cell_text(table->report, row, column->id, &table->options.format, NAME_WIDTH);

		fprintf(out, "<td class=\"%s%s\">", class_of(cell.style), band);
		text_put_html(out, cell.shown.text);
	}
}

void html_put_table(FILE *out, const struct table *table, size_t rows_max)
{
	fputs("<div class=\"wide\"><table>", out);
	put_headers(out, table);
	for (size_t i = 0; i < MIN(table->entries.n, rows_max + 1); i++) {
		fputs(i ? "<tr>" : "<tr class=\"strong\">", out);
		vec_each(column, &table->columns)
			if (is_shown(column))
				put_cell(out, table, table->entries.at[i].row, column);
		putc('\n', out);
	}
	fputs("</table></div>\n", out);

	size_t hidden = table->kernel_rows_hidden + table->entries.n - MIN(table->entries.n, rows_max + 1);

	if (hidden)
		fprintf(out, "<p class=\"dim\">The total includes %zu more row%s.</p>\n", hidden,
		        hidden > 1 ? "s" : "");
}

void html_put_lines(FILE *out, lines *text)
{
	fputs("<pre class=\"wide\">", out);
	vec_each(line, text) {
		size_t start = 0;

		vec_each(span, &line->spans) {
			char *part = mem_strndup(line->text + start, span->end - start);

			fprintf(out, "<span class=\"%s\">", class_of(span->style));
			text_put_html(out, part);
			fputs("</span>", out);
			start = span->end;
			free(part);
		}
		putc('\n', out);
	}
	fputs("</pre>\n", out);
	lines_free(text);
}

void html_put_notices(FILE *out, const notices *list)
{
	if (!list->n)
		return;
	fputs("<ul class=\"notices\">\n", out);
	vec_each(notice, list)
		html_put_element(out, notice->level == NOTICE_PROBLEM ? "li class=\"warn\"" : "li", notice->text);
	fputs("</ul>\n", out);
}
