#include "output/plain.h"

#include "base/clock.h"
#include "table/table.h"

static void put_line(FILE *out, struct line *line)
{
	while (line->length && line->text[line->length - 1] == ' ')
		line->length--;
	fprintf(out, "%.*s\n", (int)line->length, line_text(line));
	line_clear(line);
}

/* Tells one table from the next, and a rate from a count. A profile has a title of its own. */
static void add_title(struct line *line, const struct report *report, bool totals)
{
	line_addf(line, STYLE_PLAIN, "grouptop  %s  %.3fs at %.3fs  %s  %s", report->layout->scope,
	          (double)report->interval_ns / NS_PER_SECOND, (double)report->frame->time_ns / NS_PER_SECOND,
	          totals ? "totals" : "per second", table_source_words(report->frame->source));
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
	if (report->frame) {
		add_title(&line, report, options->totals);
		put_line(out, &line);
	}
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
