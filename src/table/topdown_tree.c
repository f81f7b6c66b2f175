#include "table/topdown_tree.h"

#include <math.h>

#define LABEL_WIDTH 30
#define LABEL_WIDTH_LEAST 16
#define VALUE_WIDTH 7 /* "starved" */
#define MARKS_WIDTH 4 /* one before the bar, and one with its spaces after it */
#define BAR_WIDTH_MAX 40

struct topdown_sheet topdown_sheet_new(const struct report *report, const struct row *row,
                                       const struct table_options *options, const strings *paths)
{
	struct topdown_sheet sheet = {
		report, row, options->format.glyphs, 0, report->layout->n_types, .paths = paths
	};

	if (options->arrangement == ARRANGE_ONE_TYPE || options->arrangement == ARRANGE_MERGED || sheet.n_types == 1) {
		sheet.first_type =
			options->arrangement == ARRANGE_ONE_TYPE && sheet.n_types > 1 ? options->type : TYPE_ALL;
		sheet.n_types = 1;
	}
	sheet.label_width = MIN(LABEL_WIDTH + (options->width > 100 ? 10 : 0),
	                        MAX(options->width - sheet.n_types * (VALUE_WIDTH + MARKS_WIDTH), LABEL_WIDTH_LEAST));
	sheet.type_width = MIN(MAX((options->width - sheet.label_width) / sheet.n_types, VALUE_WIDTH + MARKS_WIDTH),
	                       VALUE_WIDTH + MARKS_WIDTH + BAR_WIDTH_MAX);
	return sheet;
}

/* The share of time needs its room, so cpu_lowpower may become lowpower. */
static const char *type_title(const struct topdown_sheet *sheet, int type)
{
	const char *name = sheet->report->layout->types[type], *last_gap = strrchr(name, '_');

	return last_gap && (int)(strlen(name) + strlen("   100%")) > sheet->type_width ? last_gap + 1 : name;
}

void topdown_sheet_header(const struct topdown_sheet *sheet, const char *title, struct line *line)
{
	const struct cell_format format = { .glyphs = sheet->glyphs };

	line_add_field(line, STYLE_HEADER, title, sheet->label_width, ALIGN_LEFT, sheet->glyphs);
	for (int type = sheet->first_type; type < sheet->first_type + sheet->n_types; type++) {
		struct column_id id = { type == TYPE_ALL ? COLUMN_CPU : COLUMN_TIME, 0, type };
		struct cell time = sheet->row ? cell_text(sheet->report, sheet->row, id, &format, VALUE_WIDTH)
		                              : (struct cell){ 0 };
		char *text = mem_printf("  %s %s%s", type == TYPE_ALL ? "CPU" : type_title(sheet, type),
		                        time.shown.text, strpbrk(time.shown.text, "0123456789") ? "%" : "");

		line_add_field(line, STYLE_HEADER, text, sheet->type_width, ALIGN_LEFT, sheet->glyphs);
		free(text);
	}
}

static bool is_bottleneck(const struct topdown_sheet *sheet, const struct topdown_node *node, int type)
{
	for (int each = 0; sheet->paths && each < sheet->report->layout->n_types; each++) {
		const strings *path = &sheet->paths[each];

		if ((type == TYPE_ALL || type == each) && path->n &&
		    strcmp(path->at[path->n - 1], node->metric->name) == 0)
			return true;
	}
	return false;
}

static void add_share(const struct topdown_sheet *sheet, const struct topdown_node *node, int type, struct line *line)
{
	const struct cell_format format = { .glyphs = sheet->glyphs };
	struct column_id id = { COLUMN_METRIC, (int)(node->metric - sheet->report->metrics->at), type };
	struct metric_value share = cell_value(sheet->report, sheet->row, id, &format);
	struct cell cell = cell_text(sheet->report, sheet->row, id, &format, VALUE_WIDTH);
	const struct bound_expr *bound = metric_on(sheet->report, sheet->row, node->metric, type);
	bool has_bar = share.state >= COUNT_COUNTED && isfinite(share.value) &&
	               !metric_is_impossible(node->metric, share.value);
	long blocks =
		has_bar ? lround(fmin(share.value, 100) / 100 * (sheet->type_width - VALUE_WIDTH - MARKS_WIDTH)) : 0;

	line_add_field(line, cell.style, cell.shown.text, VALUE_WIDTH, ALIGN_RIGHT, sheet->glyphs);
	line_add(line, STYLE_DIM, has_bar && bound && bound->crosses_groups ? "!" : " ");
	for (long i = 0; i < blocks; i++)
		line_add(line, cell.style == STYLE_WARN || cell.style == STYLE_BAD ? cell.style : STYLE_ACCENT,
		         sheet->glyphs->shades[0]);
	if (has_bar && is_bottleneck(sheet, node, type))
		line_addf(line, STYLE_WARN, " %s", sheet->glyphs->left);
}

void topdown_sheet_node(const struct topdown_sheet *sheet, const struct topdown_node *node, struct line *line)
{
	char *title = topdown_title(node);
	char *label = mem_printf("%*s%s %s", 2 * node->depth, "",
	                         node->is_open        ? sheet->glyphs->opened
	                         : node->has_children ? sheet->glyphs->closed
	                                              : " ",
	                         title);

	line_add_field(line, STYLE_PLAIN, label, sheet->label_width, ALIGN_LEFT, sheet->glyphs);
	for (int i = 0; i < sheet->n_types; i++) {
		int type = sheet->first_type + i;

		if (sheet->row && (type == TYPE_ALL || node->types >> type & 1))
			add_share(sheet, node, type, line);
		line_pad(line, STYLE_PLAIN, sheet->label_width + (i + 1) * sheet->type_width);
	}
	free(label);
	free(title);
}
