#include "ui/views/topdown.h"

#include "ui/views/bars.h"

#include <ctype.h>

const struct row *topdown_row(const struct ui *ui)
{
	return ui->counts.pane.report ? report_find(ui->counts.pane.report, topdown_of(ui)->row) : NULL;
}

topdown_nodes topdown_shown(const struct ui *ui, size_t *cursor)
{
	const struct topdown *tree = topdown_of(ui);
	topdown_nodes nodes = { 0 };

	if (ui->counts.pane.report)
		nodes = topdown_list(ui->counts.pane.report->metrics, TOPDOWN_LEVELS_MAX, &tree->open);
	*cursor = 0;
	for (size_t i = 0; i < nodes.n && tree->selected; i++) {
		const struct topdown_node *node = &nodes.at[i];

		if (strcmp(node->metric->name, tree->selected) == 0 &&
		    strcmp(node->parent ?: "", tree->selected_parent) == 0)
			*cursor = i;
	}
	return nodes;
}

const struct metric_def *topdown_definition(const struct ui *ui, const struct topdown_node *node, int *type)
{
	const struct row *row = topdown_row(ui);

	*type = __builtin_ctz(node->types);
	for (int other = *type; row && other < TYPES_MAX; other++)
		if (node->types >> other & 1 && row->type_ns[other] > row->type_ns[*type])
			*type = other;
	return &node->metric->exprs.at[node->metric->by_type[*type]].def;
}

static void select_named(struct topdown *tree, const char *name, const char *parent)
{
	char *copy = mem_strdup(name), *parent_copy = mem_strdup(parent ?: "");

	free(tree->selected);
	free(tree->selected_parent);
	tree->selected = copy;
	tree->selected_parent = parent_copy;
}

/* The tables have a group for each node's children. */
static int count_open_nodes(struct ui *ui, const struct topdown *tree, struct error *error)
{
	struct selection selection = { .td_level = 1, .td_opens = true };

	vec_each(name, &tree->open)
		*vec_push(&selection.metrics) = (struct metric_def){ .name = mem_printf("%s_group", *name) };
	return ui_select(ui, &selection, error);
}

/* Takes over the list. Returns whether the report is gone. */
static bool set_open(struct ui *ui, struct topdown *tree, strings open)
{
	strings before = tree->open;
	bool differs = open.n != before.n;
	struct error error;

	vec_each(name, &open)
		differs |= !strings_has(&before, *name);
	tree->open = open;
	differs &= tree->counts && !ui->ended;
	if (differs && count_open_nodes(ui, tree, &error) < 0) {
		ui_complain(ui, &error);
		tree->follows = false;
		tree->open = before;
		before = open;
	}
	strings_free(&before);
	return differs;
}

/* Those among `names` that can be seen and have children, down to so many levels. NULL names them all. */
static strings open_among(const struct ui *ui, const strings *names, int levels)
{
	topdown_nodes nodes = topdown_list(ui->counts.pane.report->metrics, levels, names);
	strings open = { 0 };

	vec_each(node, &nodes)
		if (node->is_open && !strings_has(&open, node->metric->name))
			strings_add(&open, node->metric->name);
	vec_free(&nodes);
	return open;
}

/* After each new report. True if that has changed what is counted, and dropped the report. */
static bool follow_bottleneck(struct ui *ui, struct topdown *tree)
{
	const struct report *report = ui->counts.pane.report;
	const struct row *row = report ? report_find(report, tree->row) : NULL;
	strings wanted = { 0 };
	int busiest = 0;

	if (!row)
		return false;
	for (int type = 0; type < report->layout->n_types; type++) {
		topdown_follow(&tree->paths[type], report, row, type);
		vec_each(name, &tree->paths[type])
			strings_add(&wanted, *name);
		busiest = row->type_ns[type] > row->type_ns[busiest] ? type : busiest;
	}

	const strings *path = &tree->paths[busiest];
	/* A frame from the past, or from before the last change, must not choose what is counted now. */
	bool is_current = !tree->counts || ui->ended ||
	                  (!monitor_position(ui->monitor).paused && report->layout == monitor_layout(ui->monitor));

	if (tree->follows && tree->follows_with_cursor && path->n)
		select_named(tree, path->at[path->n - 1], path->n > 1 ? path->at[path->n - 2] : NULL);

	bool changed = tree->follows && is_current && set_open(ui, tree, open_among(ui, &wanted, TOPDOWN_LEVELS_MAX));

	strings_free(&wanted);
	return changed;
}

static void update(struct ui *ui, const struct ui_screen *screen, enum redo redo)
{
	if (redo >= REDO_REPORT && follow_bottleneck(ui, screen->state))
		counts_update(ui, screen, REDO_REPORT);
}

static enum redo move(struct ui *ui, enum motion motion)
{
	size_t cursor;
	topdown_nodes nodes = topdown_shown(ui, &cursor);

	cursor = motion_apply(motion, cursor, nodes.n, topdown_of(ui)->page);
	if (nodes.n)
		select_named(topdown_of(ui), nodes.at[cursor].metric->name, nodes.at[cursor].parent);
	topdown_of(ui)->follows_with_cursor = false;
	vec_free(&nodes);
	return REDO_DRAW;
}

static enum redo toggle_node(struct ui *ui, const struct topdown_node *node)
{
	struct topdown *tree = topdown_of(ui);
	strings names = { 0 };

	vec_each(name, &tree->open)
		if (strcmp(*name, node->metric->name) != 0)
			strings_add(&names, *name);
	if (!node->is_open)
		strings_add(&names, node->metric->name);
	select_named(tree, node->metric->name, node->parent);
	tree->follows = false;
	set_open(ui, tree, open_among(ui, &names, TOPDOWN_LEVELS_MAX));
	strings_free(&names);
	return REDO_REPORT;
}

/* With `wanted` -1 it closes, or goes to the parent; with 1 it opens; with 0 it does the other of the two. */
static enum redo toggle_selected(struct ui *ui, int wanted)
{
	size_t cursor;
	topdown_nodes nodes = topdown_shown(ui, &cursor);
	const struct topdown_node *node = nodes.n ? &nodes.at[cursor] : NULL;
	enum redo redo = REDO_DRAW;

	topdown_of(ui)->follows_with_cursor = false;
	if (node && node->has_children && wanted != (node->is_open ? 1 : -1)) {
		redo = toggle_node(ui, node);
	} else if (node && wanted < 0) {
		while (cursor > 0 && node->depth && nodes.at[cursor].depth >= node->depth)
			cursor--;
		select_named(topdown_of(ui), nodes.at[cursor].metric->name, nodes.at[cursor].parent);
	} else if (node && !node->has_children) {
		ui_say(ui, "There is nothing below this node.");
	}
	vec_free(&nodes);
	return redo;
}

/* A second click opens what the first selected. */
enum redo topdown_click(struct ui *ui, int clicked)
{
	size_t cursor, position = (size_t)clicked;
	topdown_nodes nodes = topdown_shown(ui, &cursor);

	vec_each(node, &nodes)
		if ((size_t)(node - nodes.at) == position)
			select_named(topdown_of(ui), node->metric->name, node->parent);
	topdown_of(ui)->follows_with_cursor = false;
	vec_free(&nodes);
	return position == cursor ? toggle_selected(ui, 0) : REDO_DRAW;
}

char *topdown_sampled_event(const struct ui *ui)
{
	size_t cursor;
	int type;
	topdown_nodes nodes = topdown_shown(ui, &cursor);
	const char *event = nodes.n ? topdown_definition(ui, &nodes.at[cursor], &type)->sample_with : NULL;

	vec_free(&nodes);
	if (!event)
		return NULL;

	char *name = mem_strndup(event, strcspn(event, ":"));
	const char *modifiers = event + strlen(name);

	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);

	char *text = ui->counts.pane.report->layout->n_types > 1
	                     ? mem_printf("%s/%s/%s", ui->counts.pane.report->layout->types[type], name,
	                                  modifiers + (*modifiers == ':'))
	                     : mem_printf("%s%s", name, modifiers);

	free(name);
	return text;
}

static void close_tree(struct ui *ui, void *state)
{
	struct topdown *tree = state;

	(void)ui;
	for (int type = 0; type < TYPES_MAX; type++)
		strings_free(&tree->paths[type]);
	strings_free(&tree->open);
	selection_free(&tree->before);
	free(tree->title);
	free(tree->selected);
	free(tree->selected_parent);
	free(tree);
}

static enum redo leave(struct ui *ui)
{
	struct selection before = selection_copy(&topdown_of(ui)->before);
	struct error error;

	if (!topdown_of(ui)->counts || ui->ended)
		selection_free(&before);
	else if (ui_select(ui, &before, &error) < 0)
		ui_complain(ui, &error);
	ui_pop(ui);
	return REDO_REPORT;
}

static bool has_nodes(const struct report *report)
{
	topdown_nodes nodes = topdown_list(report->metrics, 1, NULL);
	bool any = nodes.n;

	vec_free(&nodes);
	return any;
}

enum redo toggle_topdown(struct ui *ui, int unused)
{
	bool counts = ui_is_counting(ui);
	int levels = (int)ui->settings->selection.td_level;
	struct error error;

	(void)unused;
	if (!counts && !has_nodes(ui->counts.pane.report))
		return ui_say(ui, "This interval has no top-down metrics. --td-level N counts them from the start.");
	if (counts && ui->counts.pane.report->layout->lacks_pmu)
		return ui_say(
			ui, "The top-down tree needs a hardware PMU. Without one, the waits say where the time goes.");
	pane_select(&ui->counts.pane, pane_position(&ui->counts.pane));

	const struct row *row = pane_entry(&ui->counts.pane)->row;
	struct topdown *tree = mem_alloc(1, sizeof(*tree));

	*tree = (struct topdown){ .row = row->key,
		                  .title = row_title(row),
		                  .before = selection_copy(&ui->settings->selection),
		                  .counts = counts,
		                  .open = open_among(ui, NULL, MAX(levels, 1)),
		                  .follows = levels <= 1,
		                  .follows_with_cursor = true };
	ui_push(ui, (struct ui_screen){ .ops = &topdown_screen,
	                                .state = tree,
	                                .families = FOR_ANY | FOR_RUNS | FOR_TIME,
	                                .pane = &ui->counts.pane });
	if (counts && count_open_nodes(ui, tree, &error) < 0) {
		ui_pop(ui);
		ui_complain(ui, &error);
	}
	return REDO_REPORT;
}

static enum redo open_node(struct ui *ui)
{
	return toggle_selected(ui, 0);
}

static void tabs(struct ui *ui, int y, struct line *line)
{
	bar_add_tab(ui, "Top-down", true, (struct target){ .y = y, .action = action_find("top-down") }, line);
}

static void remarks(struct ui *ui, phrases *list)
{
	const struct counts *counts = &ui->counts;

	if (topdown_of(ui)->follows)
		phrases_add(list, 2, STYLE_ACCENT, "following the bottleneck");
	if (counts->levels.n)
		phrases_add(list, 3, STYLE_WARN, "in %.60s", counts->levels.at[counts->levels.n - 1].name);
}

static void keys(struct ui *ui, phrases *list)
{
	bar_offer(ui, list, 9, "help", "help");
	bar_offer(ui, list, 6, "open", "open/close");
	if (ui_is_counting(ui))
		bar_offer(ui, list, 5, "profile", "profile");
	bar_offer_split(ui, list);
	bar_offer(ui, list, 1, "pause", "pause");
	bar_offer(ui, list, 7, "back", "back");
	bar_offer(ui, list, 8, "quit", "quit");
}

static const struct override overrides[] = {
	{ toggle_topdown, go_back },
	{ toggle_branch, open_row },
	{ 0 },
};

const struct screen_ops topdown_screen = {
	.refusal = "works outside the top-down tree",
	.update = update,
	.draw = topdown_draw,
	.move = move,
	.move_sideways = toggle_selected,
	.open = open_node,
	.back = leave,
	.keys = keys,
	.overrides = overrides,
	.title = counts_title,
	.draw_heading = counts_draw_meters,
	.tabs = tabs,
	.remarks = remarks,
	.notices = counts_notices,
	.close = close_tree,
};
