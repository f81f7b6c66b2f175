/* The top-down tree, and below it what the selected node means. */
#include "ui/views/bars.h"
#include "ui/views/table_view.h"
#include "ui/views/topdown.h"

#include <math.h>

#define NODES_IN_SIGHT_LEAST 5

static void describe_marks(const struct topdown_sheet *sheet, const struct topdown_node *node, int type, int width,
                           lines *text)
{
	struct metric_value share = metric_evaluate(sheet->report, sheet->row, node->metric,
	                                            sheet->report->layout->n_types > 1 ? type : TYPE_ALL);

	if (metric_is_impossible(node->metric, share.value))
		lines_wrap(text, STYLE_BAD,
		           "?: no share can be so large or so small. The formula does not hold for this work.", width,
		           2);
	else if (isfinite(share.value) && metric_on(sheet->report, sheet->row, node->metric, type)->crosses_groups)
		lines_wrap(text, STYLE_DIM,
		           "!: its events are in several groups, which may have counted at different times.", width, 2);
}

static void describe_absence(const struct ui *ui, const struct topdown_node *node, const struct metric_def *def,
                             bool has_children_in_sight, lines *text)
{
	const struct machine *machine = monitor_machine(ui->monitor);
	char *why = machine && !def->level ? machine_why_no_catalog(machine) : NULL, *words = NULL;

	if (!def->level && machine)
		words = mem_printf("There is only the first level: %s.", why ?: "the tables have no tree for this CPU");
	else if (node->is_open && !has_children_in_sight && (!topdown_of(ui)->counts || ui->ended))
		words = mem_strdup("What is below it was not counted in this interval.");
	if (words)
		lines_wrap(text, STYLE_DIM, words, ui->terminal.width, 2);
	free(words);
	free(why);
}

/* What matters most comes first, since the description may be cut. */
static void describe(const struct ui *ui, const struct topdown_sheet *sheet, const topdown_nodes *nodes, size_t cursor,
                     lines *text)
{
	const struct topdown_node *node = &nodes->at[cursor];
	int type, width = ui->terminal.width;
	const struct metric_def *def = topdown_definition(ui, node, &type);
	struct line *heading = vec_push(text);
	char *event = !ui_is_counting(ui) ? NULL : topdown_sampled_event(ui);

	line_addf(heading, STYLE_DIM, "%s ", ui->glyphs->rule);
	line_addf(heading, STYLE_STRONG, "%s ", node->metric->name);
	if (event) {
		char *label = mem_printf("profile on %s ", event);

		if (heading->width + (int)strlen(label) + 4 > width)
			heading = vec_push(text);
		line_addf(heading, STYLE_DIM, "%s ", ui->glyphs->rule);
		ui_add_key_hint(ui, heading, "profile", label);
		free(label);
	}
	ui_add_rule(ui, heading);
	if (sheet->row)
		describe_marks(sheet, node, type, width, text);
	describe_absence(ui, node, def, cursor + 1 < nodes->n && node[1].depth > node->depth, text);
	if (def->description)
		lines_wrap(text, STYLE_PLAIN, def->description, width, 0);
	free(event);
}

static void draw_nodes(struct ui *ui, const struct topdown_sheet *sheet, const topdown_nodes *nodes, size_t cursor,
                       int y, int end)
{
	struct topdown *tree = topdown_of(ui);
	size_t room = (size_t)MAX(end - y, 1);

	tree->page = (int)room;
	tree->top =
		MAX(MIN(MIN(tree->top, cursor), nodes->n - MIN(nodes->n, room)), cursor + 1 - MIN(cursor + 1, room));
	for (size_t i = tree->top; i < nodes->n && y < end; i++, y++) {
		topdown_sheet_node(sheet, &nodes->at[i], &ui->line);
		if (i == cursor) {
			line_pad(&ui->line, STYLE_PLAIN, ui->terminal.width);
			line_restyle(&ui->line, STYLE_SELECTED);
		}
		*vec_push(&ui->targets) =
			(struct target){ y, 0, ui->terminal.width, .run = topdown_click, .argument = (int)i };
		terminal_put(&ui->terminal, y, &ui->line);
	}
}

void topdown_draw(struct ui *ui, int y, int end)
{
	const struct report *report = ui->counts.pane.report;
	struct table_options options = ui_table_options(ui, report->layout);
	struct topdown_sheet sheet = topdown_sheet_new(report, topdown_row(ui), &options, topdown_of(ui)->paths);
	char *title = mem_printf("%s%s", topdown_of(ui)->title, sheet.row ? "" : ": did not run");
	size_t cursor;
	topdown_nodes nodes = topdown_shown(ui, &cursor);
	lines text = { 0 };

	topdown_sheet_header(&sheet, title, &ui->line);
	line_pad(&ui->line, STYLE_HEADER, ui->terminal.width);
	terminal_put(&ui->terminal, y < end ? y : -1, &ui->line);
	y++;
	if (nodes.n)
		describe(ui, &sheet, &nodes, cursor, &text);
	else
		lines_wrap(&text, STYLE_DIM, "This interval has no top-down metrics.", ui->terminal.width, 0);

	/* The nodes go before all but the first lines of the description. */
	int room = end - y, wanted = (int)text.n;
	int below = MAX(MIN(wanted, room - (int)nodes.n), MIN(MIN(wanted, 4), room - NODES_IN_SIGHT_LEAST));

	below = MAX(below, 0);
	draw_nodes(ui, &sheet, &nodes, cursor, y, end - below);
	for (int i = 0; i < below; i++)
		terminal_put(&ui->terminal, end - below + i, &text.at[i]);
	lines_free(&text);
	vec_free(&nodes);
	free(title);
}
