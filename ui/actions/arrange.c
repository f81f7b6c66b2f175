/* Actions that change how the same counts are shown. */
#include "ui/state.h"

#include <strings.h>

static const struct column_choice *own_choice(const struct ui *ui)
{
	return ui_screen(ui)->ops->column_choice;
}

static struct column_id current_column(struct ui *ui)
{
	return own_choice(ui) ? own_choice(ui)->current(ui) : ui_pane(ui)->table.sort.column;
}

static bool has_choice(const column_ids *list, struct column_id id)
{
	vec_each(choice, list)
		if (column_id_equal(*choice, id))
			return true;
	return false;
}

static void offer(struct ui *ui, column_ids *list, struct column_id id)
{
	const struct table *table = &ui_pane(ui)->table;

	if (own_choice(ui) && !own_choice(ui)->can_take(table->report, id))
		return;
	if (id.kind != COLUMN_TYPE && !has_choice(list, id) && table_can_sort(table, id))
		*vec_push(list) = id;
}

/* Each column that has values, and before a column for one type, the sum of all. To be freed. */
static column_ids sort_choices(struct ui *ui)
{
	column_ids list = { 0 };

	vec_each(column, &ui_pane(ui)->table.columns) {
		if (column->id.kind >= COLUMN_MEMBER && ui_pane(ui)->table.arrangement == ARRANGE_SPLIT)
			offer(ui, &list, (struct column_id){ column->id.kind, column->id.index, TYPE_ALL });
		offer(ui, &list, table_sort_id(column));
	}
	return list;
}

static void set_sort(struct ui *ui, struct sort sort)
{
	struct pane *pane = ui_pane(ui);

	if (own_choice(ui)) {
		own_choice(ui)->take(ui, sort.column);
		return;
	}
	if (pane->table.options.is_listing) {
		ui_say(ui, "Source stays in the order of its lines.");
		return;
	}
	pane->sort = sort;
	ui_redo(ui, REDO_TABLE);
	vec_each(column, &pane->table.columns) {
		if (column->sorted) {
			pane_reveal_column(pane, column);
			return;
		}
	}
}

enum redo ui_sort_by(struct ui *ui, struct column_id column)
{
	const struct table *table = &ui_pane(ui)->table;

	if (!table_can_sort(table, column))
		return ui_say(ui, "That column has no values to sort by.");
	set_sort(ui, (struct sort){ column, column_id_equal(column, table->sort.column) && !table->sort.reversed });
	return REDO_DRAW;
}

static int take_sort(struct ui *ui, const struct menu *menu, const struct menu_item *item, struct error *error)
{
	(void)menu;
	(void)error;
	if (ui_pane(ui)->report)
		set_sort(ui, (struct sort){ ui->dialogs.columns.at[item->tag], false });
	return 0;
}

/* For a menu's note: what the configuration and --sort call a column, where its header does not show that. */
static const char *other_name(const char *header, const char *name)
{
	return strncasecmp(header, name, strlen(name)) == 0 ? "" : name;
}

enum redo choose_sort(struct ui *ui, int unused)
{
	const char *title = own_choice(ui) ? own_choice(ui)->title : "Sort by";
	struct menu *menu = menu_open(ui, (struct menu){ .title = title, .verb = "choose", .take = take_sort });

	(void)unused;
	vec_free(&ui->dialogs.columns);
	ui->dialogs.columns = sort_choices(ui);
	for (size_t i = 0; i < ui->dialogs.columns.n; i++) {
		char *text = table_describe(&ui_pane(ui)->table, ui->dialogs.columns.at[i]);

		menu_add(menu, text,
		         other_name(text, table_column_name(ui_pane(ui)->report, ui->dialogs.columns.at[i])), i);
		if (column_id_equal(ui->dialogs.columns.at[i], current_column(ui)))
			menu->cursor = i;
		free(text);
	}
	return REDO_DRAW;
}

enum redo step_sort(struct ui *ui, int step)
{
	column_ids list = sort_choices(ui);
	size_t at = 0;

	while (at < list.n && !column_id_equal(list.at[at], current_column(ui)))
		at++;
	if (list.n)
		set_sort(ui, (struct sort){ list.at[(at + (step > 0 ? 1 : list.n - 1)) % list.n], false });
	vec_free(&list);
	return REDO_DRAW;
}

enum redo reverse_sort(struct ui *ui, int unused)
{
	struct sort now = ui_pane(ui)->table.sort;

	(void)unused;
	if (!own_choice(ui))
		set_sort(ui, (struct sort){ now.column, !now.reversed });
	return REDO_DRAW;
}

static int take_filter(struct ui *ui, const char *text, struct error *error)
{
	(void)error;
	pane_set_filter(ui_pane(ui), text);
	return 0;
}

enum redo ui_ask_filter(struct ui *ui, const char *label, prompt_take *take)
{
	return prompt_open(ui, (struct prompt){ .label = label, .take = take, .incremental = true },
	                   ui_pane(ui)->filter);
}

enum redo edit_filter(struct ui *ui, int unused)
{
	(void)unused;
	return ui_ask_filter(ui, "Filter", take_filter);
}

enum redo toggle_tree(struct ui *ui, int unused)
{
	(void)unused;
	if (view_is_of_cpus(ui->counts.query.view))
		return ui_say(ui, "CPUs form no tree.");
	if (ui->counts.query.view == VIEW_CGROUP)
		ui->counts.cgroup_list = !ui->counts.cgroup_list;
	else
		ui->config.tree = !ui->config.tree;
	return REDO_TABLE;
}

enum redo toggle_fold(struct ui *ui, int unused)
{
	(void)unused;
	if (ui->counts.query.view > VIEW_THREAD)
		return ui_say(ui, "Only processes and threads can be folded.");
	ui->config.fold = !ui->config.fold;
	return REDO_REPORT;
}

enum redo toggle_kernel_threads(struct ui *ui, int unused)
{
	(void)unused;
	ui->config.kernel_threads = !ui->config.kernel_threads;
	return REDO_TABLE;
}

enum redo toggle_sleepers(struct ui *ui, int unused)
{
	(void)unused;
	ui->counts.shows_sleepers = !ui->counts.shows_sleepers;
	return REDO_REPORT;
}

static void forget_name(strings *names, const char *name)
{
	for (size_t i = names->n; i--;) {
		if (strcasecmp(names->at[i], name) == 0) {
			free(names->at[i]);
			vec_remove(names, i);
		}
	}
}

/* The marks are the columns in the table. */
static int take_column(struct ui *ui, const struct menu *menu, const struct menu_item *item, struct error *error)
{
	bool was_shown = strings_has(&menu->marked, item->text);
	const char *name = ui->dialogs.names.at[item->tag];

	(void)error;
	forget_name(&ui->config.hidden, name);
	forget_name(&ui->config.shown, name);
	forget_name(&ui->dialogs.menu.marked, item->text);
	strings_add(was_shown ? &ui->config.hidden : &ui->config.shown, name);
	if (!was_shown)
		strings_add(&ui->dialogs.menu.marked, item->text);
	return 0;
}

static bool is_in_menu(const struct menu *menu, const char *text)
{
	vec_each(item, &menu->items)
		if (strcasecmp(item->text, text) == 0)
			return true;
	return false;
}

enum redo choose_columns(struct ui *ui, int unused)
{
	struct menu *menu = menu_open(
		ui, (struct menu){ .title = "Columns", .verb = "show/hide", .take = take_column, .stays = true });

	(void)unused;
	strings_free(&ui->dialogs.names);
	vec_each(offer, &ui->counts.pane.table.offers) {
		const char *text = is_in_menu(menu, offer->header) ? offer->name : offer->header;

		menu_add(menu, text, other_name(text, offer->name), ui->dialogs.names.n);
		strings_add(&ui->dialogs.names, offer->name);
		if (offer->is_shown)
			strings_add(&menu->marked, text);
	}
	return REDO_DRAW;
}

enum redo toggle_inner_ids(struct ui *ui, int unused)
{
	(void)unused;
	ui->counts.inner_ids = !ui->counts.inner_ids;
	return REDO_TABLE;
}

static enum redo set_hybrid(struct ui *ui, const char *hybrid, bool stack)
{
	if (ui_pane(ui)->report->layout->n_types == 1)
		return ui_say(ui, "All these CPUs are of one type.");

	char *copy = mem_strdup(hybrid);

	free(ui->config.hybrid);
	ui->settings->hybrid = ui->config.hybrid = copy;
	ui->config.stack = stack;
	ui_pane(ui)->hidden = 0;
	return REDO_TABLE;
}

enum redo toggle_split(struct ui *ui, int unused)
{
	(void)unused;
	return set_hybrid(ui, ui_pane(ui)->table.options.arrangement == ARRANGE_MERGED ? NULL : "merge", false);
}

enum redo toggle_stack(struct ui *ui, int unused)
{
	(void)unused;
	return set_hybrid(ui, NULL, !ui->config.stack);
}

enum redo next_type(struct ui *ui, int unused)
{
	const struct table *table = &ui_pane(ui)->table;
	const struct layout *layout = table->report->layout;
	int next = table->arrangement == ARRANGE_ONE_TYPE ? table->options.type + 1 : 0;

	(void)unused;
	return set_hybrid(ui, next < layout->n_types ? layout->types[next] : NULL, false);
}

enum redo next_unit(struct ui *ui, int unused)
{
	(void)unused;
	if (ui->time.range.sum)
		return ui_say(ui, "A range shows its totals.");
	ui->config.unit = (ui->config.unit + 1) % UNIT_COUNT;
	return REDO_REPORT;
}

enum redo toggle_raw(struct ui *ui, int unused)
{
	(void)unused;
	ui->config.raw = !ui->config.raw;
	return REDO_TABLE;
}

enum redo toggle_banner(struct ui *ui, int unused)
{
	(void)unused;
	ui->banner_hidden = !ui->banner_hidden;
	return REDO_DRAW;
}

enum redo toggle_theme(struct ui *ui, int unused)
{
	(void)unused;
	if (ui->config.theme == THEME_NONE)
		return ui_say(ui, "Colours are turned off, by NO_COLOR or by the configuration.");
	ui->config.theme = ui->config.theme == THEME_LIGHT ? THEME_DARK : THEME_LIGHT;
	theme_apply(ui->config.theme, ui->terminal.attributes);
	return REDO_DRAW;
}

enum redo redraw_screen(struct ui *ui, int unused)
{
	(void)unused;
	terminal_reset(&ui->terminal);
	return REDO_TABLE;
}
