/* A profile in the HTML report: for each group its flame graph, its functions and its lines. */
#include "output/html_parts.h"

#include "base/text.h"
#include "compare/profile_diff.h"
#include "profile/profiler.h"
#include "table/change.h"
#include "table/flame.h"
#include "table/function_name.h"

#include <math.h>

#define FLAME_WIDTH 1200
#define LEVEL_HEIGHT 17
#define LETTER_WIDTH 7.3
#define BOXES_MAX 2500
#define TOOLTIP_WIDTH 160
#define FUNCTIONS_SHOWN 40
#define LINES_SHOWN 20

struct drawing {
	FILE *out;
	const struct report *report;
	struct cell_format format;
	struct flame flame;
	struct column_id widths;
};

static void put_tooltip(const struct drawing *drawing, const struct flame_box *box)
{
	const struct row *row = box->row;
	const struct metric *metric = drawing->flame.metric;
	char *name = function_name_shorten(row->name, TOOLTIP_WIDTH, glyphs_unicode.cut);
	char *text = mem_printf(
		"%.*s%s%s: %s", (int)text_fit(name, TOOLTIP_WIDTH), name, row->detail ? " in " : "", row->detail ?: "",
		cell_text(drawing->report, row, drawing->widths, &drawing->format, TOOLTIP_WIDTH).shown.text);

	if (metric) {
		struct column_id id = { COLUMN_METRIC, (int)(metric - drawing->report->metrics->at),
			                drawing->widths.type };

		mem_append(&text, ", %s %s", metric->title,
		           cell_text(drawing->report, row, id, &drawing->format, TOOLTIP_WIDTH).shown.text);
	}
	if (!isnan(box->change))
		mem_append(&text, ", %s", change_percent(box->change).text);
	html_put_element(drawing->out, "title", text);
	free(text);
	free(name);
}

static void put_box(const struct drawing *drawing, const struct flame_box *box)
{
	double x = box->start * FLAME_WIDTH, width = box->width * FLAME_WIDTH;
	int letters = (int)((width - 4) / LETTER_WIDTH), y = box->depth * LEVEL_HEIGHT;

	fputs("<g>", drawing->out);
	put_tooltip(drawing, box);
	fprintf(drawing->out, "<rect class=\"heat%d\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\"/>", box->heat, x,
	        y, width, LEVEL_HEIGHT - 1);
	if (letters >= 3) {
		char *name = function_name_shorten(box->row->name, letters, glyphs_unicode.cut);
		struct line label = { 0 };

		line_add_field(&label, STYLE_PLAIN, name, MIN(text_width(name), letters), ALIGN_LEFT, &glyphs_unicode);
		fprintf(drawing->out, "<text x=\"%.1f\" y=\"%d\">", x + 3, y + LEVEL_HEIGHT - 5);
		text_put_html(drawing->out, line_text(&label));
		fputs("</text>", drawing->out);
		line_free(&label);
		free(name);
	}
	fputs("</g>\n", drawing->out);
}

/* As a share: narrower boxes are left out, so that the file stays small. */
static double least_width(const struct flame *flame)
{
	for (double least = 1.0 / FLAME_WIDTH;; least *= 1.5) {
		size_t n = 0;

		vec_each(box, &flame->boxes)
			n += box->width >= least;
		if (n <= BOXES_MAX)
			return least;
	}
}

static void put_flame(const struct drawing *drawing)
{
	const struct flame *flame = &drawing->flame;
	double least = least_width(flame);
	FILE *out = drawing->out;
	int depth = 0;

	fputs("<p class=\"dim\">Callees stand below their callers. Width: ", out);
	html_put_element(out, "b", drawing->report->layout->members.at[drawing->widths.index].name);
	fputs(". Colour: ", out);
	html_put_element(out, "b", flame_colours(flame));
	for (int heat = 0; heat < HEAT_LEVELS && *flame_level_text(flame, heat).text; heat++)
		fprintf(out, " <span class=\"key heat%d\">%s</span>", heat, flame_level_text(flame, heat).text);
	vec_each(box, &flame->boxes)
		depth = box->width >= least ? box->depth + 1 : depth;
	fprintf(out, "</p>\n<svg class=\"flame\" viewBox=\"0 0 %d %d\" role=\"img\">\n", FLAME_WIDTH,
	        depth * LEVEL_HEIGHT);
	vec_each(box, &flame->boxes)
		if (box->width >= least)
			put_box(drawing, box);
	fputs("</svg>\n", out);
}

static void put_costs(FILE *out, const struct report *report, const struct table_options *options, size_t rows_max)
{
	struct table table;

	table_build(&table, report, options);
	html_put_table(out, &table, rows_max);
	table_free(&table);
}

static void put_group(FILE *out, struct profiler *profiler, int group, int member, const char *hybrid)
{
	const struct layout_group *members = &profiler_layout(profiler)->groups.at[group];
	struct report *paths = profiler_report(profiler, group, &(struct tree_query){ TREE_FLAME, .member = member });
	struct report *functions = profiler_report(profiler, group, NULL);
	struct line_report hot = profiler_lines(profiler, group, LINES_OF_ALL);
	struct table_options options = html_table_options(paths->layout, hybrid);
	int type = options.arrangement == ARRANGE_ONE_TYPE ? options.type : TYPE_ALL;
	bool estimates[GROUP_MEMBERS_MAX], leads_with_stacks = profiler_kind(profiler)->leads_with_stacks;

	for (int i = 0; i < members->n_members; i++)
		estimates[i] = profiler_is_estimate(profiler, group, i);
	options.format.shares = true;
	options.format.estimates = estimates;
	options.sort.column = (struct column_id){ COLUMN_MEMBER, member, TYPE_ALL };

	struct drawing drawing = { out,
		                   paths,
		                   options.format,
		                   flame_build(paths, &(struct flame_request){ .member = member,
		                                                               .type = type,
		                                                               .colours_objects = leads_with_stacks }),
		                   { COLUMN_MEMBER, members->n_members + member, type } };

	html_put_element(out, "h3", members->name);
	if (drawing.flame.boxes.n)
		put_flame(&drawing);
	put_costs(out, functions, &options, FUNCTIONS_SHOWN);
	if (hot.report->rows.n && !leads_with_stacks) {
		fputs("<h3>Source lines</h3>\n", out);
		put_costs(out, hot.report, &options, LINES_SHOWN);
	}
	flame_free(&drawing.flame);
	line_report_free(&hot);
	report_free(functions);
	report_free(paths);
}

void html_put_profile(FILE *out, struct profiler *profiler, int member, const char *hybrid)
{
	const struct layout *layout = profiler_layout(profiler);
	char *title = mem_printf("%s of %s", profiler_kind(profiler)->title, layout->scope);
	double truncated = profiler_truncated_share(profiler, -1);
	struct sample_stats stats = profiler_stats(profiler);

	profiler_advise(profiler);
	html_put_element(out, "h2", title);
	fprintf(out, "\n<p class=\"dim\">%s samples in %s, %s lost", number_count((double)stats.samples).text,
	        number_time((double)profiler_elapsed(profiler)).text, number_count((double)stats.lost).text);
	if (!isnan(truncated))
		fprintf(out, ", %.1f%% truncated", 100 * truncated);
	fputs(". Self is what a function spent itself, and Children adds all that it called.</p>\n", out);
	html_put_notices(out, profiler_notices(profiler));
	for (int group = 0; group < (int)layout->groups.n; group++)
		if (profiler_has_group(profiler, group))
			put_group(out, profiler, group,
			          layout_group_of(layout, member) == group ? member - layout->groups.at[group].first
			                                                   : MAX(profiler_leader(profiler, group), 0),
			          hybrid);
	free(title);
}

void html_put_change(FILE *out, const struct diff *diff)
{
	const struct diff_column *column = profile_diff_member(diff);
	struct flame_request request = { .member = column->members[1],
		                         .type = TYPE_ALL,
		                         .before = flame_before(diff, column, 0) };
	struct report *paths = profiler_report(diff->sides[1].profiler, column->groups[1],
	                                       &(struct tree_query){ TREE_FLAME, .member = request.member });
	struct drawing drawing = { out,
		                   paths,
		                   html_table_options(paths->layout, NULL).format,
		                   flame_build(paths, &request),
		                   { COLUMN_MEMBER, paths->layout->groups.at[PROFILE_CHILDREN].first + request.member,
		                     TYPE_ALL } };

	drawing.format.shares = true;
	if (drawing.flame.boxes.n)
		put_flame(&drawing);
	flame_free(&drawing.flame);
	report_free(request.before.report);
	report_free(paths);
}
