#include "output/plain.h"

#include "table/table.h"

static void put_line(FILE *out, struct line *line)
{
	while (line->length && line->text[line->length - 1] == ' ')
		line->length--;
	fprintf(out, "%.*s\n", (int)line->length, line_text(line));
	line_clear(line);
}

void plain_print(FILE *out, const struct report *report, const struct plain_options *options)
{
	struct table_options wanted = {
		.format = { .glyphs = glyphs_for_locale(),
		            .totals = options->totals,
		            .exact = options->totals,
		            .shares = report->view == VIEW_SYMBOL,
		            .estimates = options->estimates },
		.width = TABLE_ANY_WIDTH,
		.tree = report->view == VIEW_CGROUP,
		/* An idle CPU is still worth its line. */
		.busy_only = !view_is_of_cpus(report->view),
	};
	struct table table;
	struct line line = { 0 };

	table_options_set_hybrid(&wanted, report->layout, options->hybrid);
	table_build(&table, report, &wanted);
	table_group_line(&table, &line);
	put_line(out, &line);
	table_member_line(&table, &line);
	put_line(out, &line);
	vec_each(entry, &table.entries) {
		table_row_line(&table, entry, 0, &line);
		put_line(out, &line);
	}
	line_free(&line);
	table_free(&table);
}
