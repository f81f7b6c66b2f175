/* The flame graph: callees below their callers, and under it the selected box as a row of the table. */
#include "table/function_name.h"
#include "ui/profile/profile.h"

#include <math.h>

#define TABLE_FROM_HEIGHT 8

static int width_member(const struct profile *profile)
{
	int n_members = profiler_layout(profile->profiler)->groups.at[profile->group].n_members;
	int member =
		profile->flame.member ? profile->flame.member - 1 : profiler_leader(profile->profiler, profile->group);

	return member >= 0 && member < n_members ? member : 0;
}

static struct tree_query flame_query(const struct profile *profile)
{
	const ids *zooms = &profile->flame.zooms;

	return (struct tree_query){ TREE_FLAME, zooms->n ? zooms->at[zooms->n - 1] : 0,
		                    .member = width_member(profile) };
}

static int left_of(const struct ui *ui, const struct flame_box *box)
{
	return (int)lround(box->start * ui->terminal.width);
}

static int columns_of(const struct ui *ui, const struct flame_box *box)
{
	return (int)lround((box->start + box->width) * ui->terminal.width) - left_of(ui, box);
}

const struct flame_box *flame_selected_box(const struct profile *profile)
{
	vec_each(box, &profile->flame.flame.boxes)
		if (box->row == pane_entry(&profile->pane)->row)
			return box;
	return profile->flame.flame.boxes.at;
}

static enum redo select_box(struct ui *ui, const struct flame_box *box)
{
	if (box)
		pane_select(&profile_of(ui)->pane, table_find(&profile_of(ui)->pane.table, box->row->key));
	return REDO_DRAW;
}

/* Of those that are drawn; or NULL. */
static const struct flame_box *widest_child(const struct ui *ui, const struct flame_box *parent)
{
	const struct flame *flame = &profile_of(ui)->flame.flame;
	const struct flame_box *widest = NULL;

	vec_each(box, &flame->boxes)
		if (box->depth && &flame->boxes.at[box->parent] == parent && columns_of(ui, box) &&
		    (!widest || box->width > widest->width))
			widest = box;
	return widest;
}

static const struct flame_box *widest_leaf(const struct ui *ui, const struct flame_box *box)
{
	for (const struct flame_box *child; box && (child = widest_child(ui, box));)
		box = child;
	return box;
}

static bool is_of_children(const struct report *report, struct column_id column)
{
	return (column.kind == COLUMN_MEMBER || column.kind == COLUMN_METRIC) &&
	       column_group(report, column) == PROFILE_CHILDREN;
}

static void arrange(struct ui *ui, struct table_options options)
{
	struct profile *profile = profile_of(ui);
	struct pane *pane = &profile->pane;
	struct flame_request request = { flame_query(profile).root,
		                         width_member(profile),
		                         options.arrangement == ARRANGE_ONE_TYPE ? options.type : TYPE_ALL,
		                         profile->flame.metric,
		                         profiler_kind(profile->profiler)->leads_with_stacks,
		                         profile->flame.before };
	char *search = pane->filter;
	bool follows = pane->follows;

	/* A search hides nothing. */
	pane->filter = NULL;
	options.sort =
		(struct sort){ { COLUMN_MEMBER,
		                 pane->report->layout->groups.at[PROFILE_CHILDREN].first + request.member, TYPE_ALL },
		               false };
	pane_arrange(pane, options);
	pane->filter = search;
	for (size_t i = pane->table.columns.n; i-- > pane->table.n_identity;)
		if (is_of_children(pane->report, pane->table.columns.at[i].id))
			pane_scroll_sideways(pane, i - pane->table.n_identity);
	flame_free(&profile->flame.flame);
	profile->flame.flame = flame_build(pane->report, &request);
	if (!profile->flame.chosen.kind)
		profile->flame.chosen = options.sort.column;
	if (follows && table_find(&pane->table, pane->selected) != INDEX_NONE)
		return;

	struct row_key selected = pane->selected;

	select_box(ui, request.colours_objects ? widest_leaf(ui, profile->flame.flame.boxes.at)
	                                       : profile->flame.flame.boxes.at);
	pane->selected = selected;
	pane->follows = follows;
}

static bool can_take(const struct report *report, struct column_id column)
{
	return is_of_children(report, column) && column.type == TYPE_ALL;
}

static void take_column(struct ui *ui, struct column_id column)
{
	struct flame_view *view = &profile_of(ui)->flame;
	const struct report *report = profile_of(ui)->pane.report;

	if (!can_take(report, column))
		return;
	view->chosen = column;
	if (column.kind == COLUMN_MEMBER) {
		view->member = 1 + column.index - report->layout->groups.at[PROFILE_CHILDREN].first;
	} else {
		free(view->metric);
		view->metric = mem_strdup(report->metrics->at[column.index].name);
	}
	ui_redo(ui, REDO_REPORT);
}

static enum redo move(struct ui *ui, enum motion motion)
{
	const struct flame_box *boxes = profile_of(ui)->flame.flame.boxes.at, *box = flame_selected_box(profile_of(ui));

	if (!box)
		return REDO_DRAW;
	if (motion == MOTION_UP || motion == MOTION_DOWN)
		return select_box(ui, motion == MOTION_UP ? &boxes[box->parent] : widest_child(ui, box));
	return select_box(ui, motion == MOTION_FIRST || motion == MOTION_PAGE_UP ? boxes : widest_leaf(ui, box));
}

static enum redo move_along_level(struct ui *ui, int step)
{
	const struct flame *flame = &profile_of(ui)->flame.flame;
	const struct flame_box *from = flame_selected_box(profile_of(ui));

	for (size_t at = from ? (size_t)(from - flame->boxes.at + step) : 0;
	     from && at < flame->boxes.n && flame->boxes.at[at].depth == from->depth; at += (size_t)step)
		if (columns_of(ui, &flame->boxes.at[at]))
			return select_box(ui, &flame->boxes.at[at]);
	return REDO_DRAW;
}

static enum redo zoom(struct ui *ui)
{
	const struct flame_box *box = flame_selected_box(profile_of(ui));

	if (!box || !box->depth)
		return REDO_DRAW;
	select_box(ui, box);
	*vec_push(&profile_of(ui)->flame.zooms) = box->row->key.id;
	return REDO_REPORT;
}

static enum redo unzoom(struct ui *ui)
{
	struct profile *profile = profile_of(ui);

	profile->pane.selected =
		(struct row_key){ profile->flame.zooms.at[--profile->flame.zooms.n], VIEW_SYMBOL, ROW_PLAIN, 0 };
	profile->pane.follows = true;
	return REDO_REPORT;
}

static bool matches(const struct pane *pane, const struct flame_box *box)
{
	return !pane->filter || (box->row->detail && (strcasestr(box->row->name, pane->filter) ||
	                                              strcasestr(box->row->detail, pane->filter)));
}

/* The widest box whose name has the search in it. */
static void select_match(struct ui *ui)
{
	const struct flame_box *widest = NULL;

	vec_each(box, &profile_of(ui)->flame.flame.boxes)
		if (profile_of(ui)->pane.filter && matches(&profile_of(ui)->pane, box) &&
		    (!widest || box->width > widest->width))
			widest = box;
	select_box(ui, widest);
}

/* A second click zooms in on what the first selected. */
static enum redo click(struct ui *ui, int at)
{
	const struct flame *flame = &profile_of(ui)->flame.flame;
	const struct flame_box *box = (size_t)at < flame->boxes.n ? &flame->boxes.at[at] : NULL;

	return box == flame_selected_box(profile_of(ui)) ? zoom(ui) : select_box(ui, box);
}

static void add_legend(const struct ui *ui, struct line *line)
{
	const struct profile *profile = profile_of(ui);
	const struct flame *flame = &profile->flame.flame;
	size_t found = 0;

	line_add(line, STYLE_DIM, "width ");
	line_add(line, STYLE_ACCENT, profile->pane.report->layout->members.at[width_member(profile)].name);
	line_add(line, STYLE_DIM, "  colour ");
	line_addf(line, STYLE_ACCENT, "%s ", flame_colours(flame));
	for (int heat = 0; heat < HEAT_LEVELS && *flame_level_text(flame, heat).text; heat++)
		line_addf(line, STYLE_FLAME + heat, " %s ", flame_level_text(flame, heat).text);
	vec_each(box, &flame->boxes)
		found += matches(&profile->pane, box);
	if (profile->pane.filter)
		line_addf(line, found ? STYLE_PLAIN : STYLE_WARN, " %zu found", found);
	line_clip_words(line, ui->terminal.width);
}

static enum style style_of(const struct pane *pane, const struct flame_box *box)
{
	if (!matches(pane, box))
		return STYLE_DIM;
	return box->heat < 0 ? STYLE_PLAIN : STYLE_FLAME + box->heat;
}

static void add_box(struct ui *ui, const struct flame_box *box, bool is_selected, int y, struct line *line)
{
	int x = left_of(ui, box), columns = columns_of(ui, box);
	enum style style = is_selected ? STYLE_REVERSE : style_of(&profile_of(ui)->pane, box);

	if (columns <= 0 || x < line->width)
		return;

	char *name = function_name_shorten(box->row->name, columns - 1, ui->glyphs->cut);

	line_pad(line, STYLE_PLAIN, x);
	line_add(line, style, ui->glyphs->bar);
	line_add_field(line, style, columns > 2 ? name : "", columns - 1, ALIGN_LEFT, ui->glyphs);
	*vec_push(&ui->targets) = (struct target){ y, x, x + columns, .run = click,
		                                   .argument = (int)(box - profile_of(ui)->flame.flame.boxes.at) };
	free(name);
}

/* Upwards from `end`. Returns the new end. */
static int draw_selected(struct ui *ui, int end)
{
	const struct pane *pane = &profile_of(ui)->pane;
	int y = end -= 2 + pane->table.lines_per_row;

	table_group_line(&pane->table, &ui->line);
	terminal_put(&ui->terminal, y++, &ui->line);
	table_member_line(&pane->table, &ui->line);
	line_pad(&ui->line, STYLE_HEADER, ui->terminal.width);
	terminal_put(&ui->terminal, y++, &ui->line);
	for (int part = 0; part < pane->table.lines_per_row; part++) {
		table_row_line(&pane->table, pane_entry(pane), part, &ui->line);
		terminal_put(&ui->terminal, y++, &ui->line);
	}
	return end;
}

static void draw(struct ui *ui, int y, int end)
{
	struct flame_view *view = &profile_of(ui)->flame;
	const struct flame_box *selected = flame_selected_box(profile_of(ui));

	if (y >= end)
		return;
	if (selected)
		add_legend(ui, &ui->line);
	else
		line_add(&ui->line, STYLE_DIM,
		         view->zooms.n ? "Nothing of this member was sampled in this box."
		                       : "Nothing of this member was sampled.");
	terminal_put(&ui->terminal, y++, &ui->line);
	if (!selected)
		return;
	if (end - y >= TABLE_FROM_HEIGHT + profile_of(ui)->pane.table.lines_per_row - 1)
		end = draw_selected(ui, end);
	view->top = MAX(MIN(MIN(view->top, selected->depth), view->flame.depth - (end - y)),
	                MAX(selected->depth + 1 - (end - y), 0));
	for (int depth = view->top; y < end; depth++, y++) {
		vec_each(box, &view->flame.boxes)
			if (box->depth == depth)
				add_box(ui, box, box == selected, y, &ui->line);
		terminal_put(&ui->terminal, y, &ui->line);
	}
}

void flame_view_free(struct flame_view *view)
{
	flame_free(&view->flame);
	report_free(view->before.report);
	vec_free(&view->zooms);
	free(view->metric);
	*view = (struct flame_view){ 0 };
}

static void update(struct ui *ui, const struct ui_screen *screen, enum redo redo)
{
	struct profile *profile = screen->state;

	if (redo >= REDO_REPORT) {
		if (!profile_view_load(ui, profile))
			return;

		struct tree_query query = flame_query(profile);

		query.omits_sleepers = profiler_kind(profile->profiler)->follows_switches && !ui->counts.shows_sleepers;
		pane_load(&profile->pane, profiler_report(profile->profiler, profile->group, &query));
	}
	if (redo >= REDO_TABLE && profile->pane.report)
		arrange(ui, profile_table_options(ui, profile, &profile->pane));
}

static enum redo back(struct ui *ui)
{
	return !ui_pane(ui)->filter && profile_of(ui)->flame.zooms.n ? unzoom(ui) : profile_back(ui);
}

static int take_search(struct ui *ui, const char *text, struct error *error)
{
	(void)error;
	pane_set_filter(ui_pane(ui), text);
	select_match(ui);
	return 0;
}

enum redo flame_search(struct ui *ui, int unused)
{
	(void)unused;
	return ui_ask_filter(ui, "Search", take_search);
}

static struct column_id chosen_column(struct ui *ui)
{
	return profile_of(ui)->flame.chosen;
}

static void remarks(struct ui *ui, phrases *list)
{
	struct key_label key = keymap_key(&ui->keymap, "toggle-sleepers");

	if (ui_pane(ui)->report && ui_pane(ui)->report->sleepers)
		phrases_add(list, 2, STYLE_DIM, "%s%sshow sleepers", key.text, *key.text ? ":" : "");
	bar_add_filter(ui, list, "search");
	if (profile_of(ui)->flame.zooms.n)
		phrases_add(list, 3, STYLE_WARN, "zoomed");
}

static void keys(struct ui *ui, phrases *list)
{
	profile_offer_first(ui, list, "search");
	bar_offer(ui, list, 5, "sort", "width/colour");
	bar_offer_split(ui, list);
	bar_offer(ui, list, 6, "open", "zoom");
	bar_offer(ui, list, 3, "annotate", "source");
	profile_offer_last(ui, list);
}

static const struct override overrides[] = {
	PROFILE_OVERRIDES, { toggle_branch, profile_do_nothing }, { edit_filter, flame_search }, { 0 }
};

const struct screen_ops flame_screen = {
	PROFILE_SCREEN_OPS,
	.update = update,
	.draw = draw,
	.move = move,
	.move_sideways = move_along_level,
	.open = zoom,
	.back = back,
	.keys = keys,
	.overrides = overrides,
	.remarks = remarks,
	.column_choice = &(const struct column_choice){ "A member for width, a metric for colour", chosen_column,
	                                                can_take, take_column },
	.close = profile_close,
};
