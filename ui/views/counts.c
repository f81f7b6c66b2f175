/* The table of counts: its views, going down into a row and back, and its keys. */
#include "frame/task_stats.h"
#include "table/cause_lines.h"
#include "ui/views/bars.h"
#include "ui/views/table_view.h"

#define NO_VIEW VIEW_SYMBOL
#define TABS (VIEW_CGROUP + 1)

void counts_push(struct ui *ui)
{
	ui->counts.query.view = ui->settings->view;
	ui_push(ui, (struct ui_screen){ .ops = &counts_screen,
	                                .state = &ui->counts,
	                                .families = FOR_ANY | FOR_RUNS | FOR_TABLES | FOR_COUNTS | FOR_TIME,
	                                .pane = &ui->counts.pane });
}

static bool shows_heat_map(const struct ui *ui)
{
	return ui_screen(ui)->ops == &heat_map_screen;
}

/* Why the rows are not those that the view's name promises, or NULL. */
static const char *excuse(const struct ui *ui)
{
	const struct report *report = ui->counts.pane.report;

	if (report->frame->source == SOURCE_CPU && !view_is_of_cpus(report->view) && ui_is_replay(ui))
		return "This interval was recorded by CPU, and holds no tasks.";
	if (report->frame->source == SOURCE_LAUNCH && ui->ended && report->view != VIEW_PROCESS)
		return "The command was counted as one, and has ended.";
	return NULL;
}

static void draw(struct ui *ui, int y, int end)
{
	/* A third of the table stays, and at least the headers, the total and two rows. */
	int kept = MAX(2 + 3 * ui->counts.pane.table.lines_per_row, (end - y) / 3);

	if (ui->counts.details.is_open)
		end -= details_draw(ui, end, end - y - kept);
	table_view_draw(ui, y, end, excuse(ui));
}

enum redo counts_move(struct ui *ui, enum motion motion)
{
	struct details *details = &ui->counts.details;
	bool by_page = motion == MOTION_PAGE_UP || motion == MOTION_PAGE_DOWN;

	if (!details->is_open || !by_page || details->n_positions <= 1)
		return table_view_move(ui, motion);
	details->top = motion_apply(motion, details->top, details->n_positions, details->page);
	return REDO_DRAW;
}

static enum redo enter_view(struct ui *ui, struct query query)
{
	if (view_is_of_cpus(query.view) != view_is_of_cpus(ui->counts.query.view)) {
		struct sort left = ui->counts.pane.sort;

		ui->counts.pane.sort = ui->counts.other_sort;
		ui->counts.other_sort = left;
	}
	ui->counts.query = query;
	if (!view_is_of_cpus(query.view))
		ui_switch(ui, &counts_screen);
	pane_rewind(&ui->counts.pane);
	monitor_set_view(ui->monitor, query.view);
	return REDO_REPORT;
}

void counts_leave_levels(struct counts *counts)
{
	vec_each(level, &counts->levels) {
		free(level->filter);
		free(level->name);
	}
	vec_free(&counts->levels);
}

enum redo show_view(struct ui *ui, int view)
{
	/* A filter finds tasks in either of their views, but would hide every CPU or cgroup. */
	if (view != (int)ui->counts.query.view && (view > VIEW_THREAD || ui->counts.query.view > VIEW_THREAD))
		pane_set_filter(&ui->counts.pane, NULL);
	counts_leave_levels(&ui->counts);
	return enter_view(ui, (struct query){ .view = (enum view)view });
}

enum redo next_view(struct ui *ui, int step)
{
	int tab = view_is_of_cpus(ui->counts.query.view) ? VIEW_CPU : (int)ui->counts.query.view;

	return show_view(ui, (tab + TABS + step) % TABS);
}

enum redo next_rollup(struct ui *ui, int unused)
{
	enum view view = ui->counts.query.view;

	(void)unused;
	if (view < VIEW_CORE)
		return show_view(ui, VIEW_CORE);
	return show_view(ui, view == VIEW_SOCKET ? VIEW_CPU : (int)view + 1);
}

/* The view of what is inside a row, where the frame can tell. */
static enum view view_below(const struct report *report, const struct row *row)
{
	enum source_kind source = report->frame->source;

	if (row->key.kind == ROW_FOLDED && !row_is_short_lived(row))
		return report->view;
	if (row->key.kind != ROW_PLAIN || report->view == VIEW_THREAD)
		return NO_VIEW;
	if (report->view == VIEW_PROCESS)
		return VIEW_THREAD;
	if (report->view == VIEW_CGROUP)
		return source == SOURCE_BPF || source == SOURCE_THREAD ? VIEW_PROCESS : NO_VIEW;
	if (report->view == VIEW_CPU)
		return source == SOURCE_BPF || source == SOURCE_PERF ? VIEW_PROCESS : NO_VIEW;
	return VIEW_CPU;
}

/* What going down into the selected row would show, in a word. */
static const char *open_verb(const struct pane *pane)
{
	if (!pane->report)
		return "details";
	if (pane_entry(pane)->row->key.kind == ROW_FOLDED && !row_is_short_lived(pane_entry(pane)->row))
		return "unfold";
	switch (view_below(pane->report, pane_entry(pane)->row)) {
	case NO_VIEW:
		return "details";
	case VIEW_THREAD:
		return "threads";
	case VIEW_CPU:
		return "CPUs";
	default:
		return "tasks";
	}
}

const struct task *counts_waited_for(const struct ui *ui)
{
	const struct pane *pane = &ui->counts.pane;

	if (!ui->counts.details.is_open || !pane->report || view_is_of_cpus(pane->report->view))
		return NULL;
	return cause_lines_target(pane->report, pane_entry(pane)->row);
}

/* `origin` is NULL where it is left by way of its selected row. */
static void push_level(struct ui *ui, bool is_left_sideways, const char *origin)
{
	struct pane *pane = &ui->counts.pane;
	const struct row *row = pane_entry(pane)->row;

	*vec_push(&ui->counts.levels) = (struct level){ ui->counts.query, row->key,
		                                        pane->filter,     mem_strdup(origin) ?: row_title(row),
		                                        pane->top,        ui_screen(ui)->ops,
		                                        is_left_sideways };
	pane->filter = NULL;
}

enum redo counts_go_to_row(struct ui *ui, struct row_key row, struct row_key within, const char *origin)
{
	push_level(ui, true, origin);
	enter_view(ui, (struct query){ .view = row.view, .has_within = true, .within = within });
	ui->counts.pane.selected = row;
	ui->counts.pane.follows = true;
	ui->counts.details.top = 0;
	return REDO_REPORT;
}

/* Within its process, where no fold and no hiding of the kernel's can keep it out of sight. */
enum redo counts_go_to(struct ui *ui, struct task_id id, enum view view, const char *origin)
{
	struct row_key process = { (uint32_t)id.pid, VIEW_PROCESS, ROW_PLAIN, id.pid_start };
	struct row_key thread = { (uint32_t)id.tid, VIEW_THREAD, ROW_PLAIN, id.tid_start };

	return counts_go_to_row(ui, view == VIEW_PROCESS ? process : thread, process, origin);
}

enum redo counts_open(struct ui *ui)
{
	const struct task *waited_for = counts_waited_for(ui);
	const struct row *row = pane_entry(&ui->counts.pane)->row;
	enum view below = view_below(ui->counts.pane.report, row);

	if (waited_for)
		return counts_go_to(ui, waited_for->id, VIEW_THREAD, NULL);
	if (below == NO_VIEW)
		return toggle_details(ui, 0);
	push_level(ui, false, NULL);
	return enter_view(ui, (struct query){ .view = below, .has_within = true, .within = row->key });
}

bool counts_came_sideways(const struct counts *counts)
{
	return counts->levels.n && counts->levels.at[counts->levels.n - 1].is_left_sideways;
}

static enum redo leave_level(struct ui *ui)
{
	struct level level = ui->counts.levels.at[--ui->counts.levels.n];
	struct pane *pane = &ui->counts.pane;

	enter_view(ui, level.query);
	pane->filter = level.filter;
	pane->selected = level.selected;
	pane->follows = true;
	pane->top = level.top;
	ui_switch(ui, level.ops);
	free(level.name);
	return REDO_REPORT;
}

enum redo counts_back(struct ui *ui)
{
	if (ui->counts.details.is_open && !counts_came_sideways(&ui->counts))
		return toggle_details(ui, 0);
	if (table_view_clear_filter(ui))
		return REDO_TABLE;
	if (ui->counts.levels.n)
		return leave_level(ui);
	return shows_heat_map(ui) ? toggle_heat_map(ui, 0) : REDO_DRAW;
}

enum redo toggle_details(struct ui *ui, int unused)
{
	struct details *details = &ui->counts.details;
	struct pane *pane = &ui->counts.pane;

	(void)unused;
	details->is_open = !details->is_open;
	details->top = 0;
	if (details->is_open && pane->report)
		pane_select(pane, pane_position(pane));
	return REDO_DRAW;
}

enum redo toggle_branch(struct ui *ui, int unused)
{
	(void)unused;
	return table_view_toggle_branch(ui, &ui_pane(ui)->closed) ? REDO_TABLE : REDO_DRAW;
}

void counts_tabs(struct ui *ui, int y, struct line *line)
{
	static const char *const labels[] = { "Process", "Thread", "CPU", "Cgroup", "Core", "LLC", "Node", "Socket" };
	static const char *const names[] = { "view-process", "view-thread", "view-cpu", "view-cgroup" };

	for (enum view tab = 0; tab <= VIEW_CGROUP; tab++) {
		bool chosen =
			tab == ui->counts.query.view || (tab == VIEW_CPU && view_is_of_cpus(ui->counts.query.view));

		bar_add_tab(ui, labels[chosen ? ui->counts.query.view : tab], chosen,
		            (struct target){ .y = y, .action = action_find(names[tab]) }, line);
	}
}

void counts_remarks(struct ui *ui, phrases *list)
{
	const struct counts *counts = &ui->counts;
	struct key_label shows = keymap_key(&ui->keymap, "toggle-kernel-threads");
	size_t hidden = counts->pane.table.kernel_rows_hidden;

	if (counts->levels.n)
		phrases_add(list, 3, STYLE_WARN, "%s %.60s", counts_came_sideways(counts) ? "from" : "in",
		            counts->levels.at[counts->levels.n - 1].name);
	bar_add_filter(ui, list, "filter");
	if (counts->pane.report && counts->pane.report->sleepers) {
		struct key_label key = keymap_key(&ui->keymap, "toggle-sleepers");

		phrases_add(list, 2, STYLE_DIM, "%s%s%zu asleep", key.text, *key.text ? ":" : "",
		            counts->pane.report->sleepers);
	}
	if (counts->query.view > VIEW_THREAD)
		return;
	if (counts->query.fold)
		phrases_add(list, 1, STYLE_ACCENT, "folded");
	if (hidden)
		phrases_add(list, 0, STYLE_DIM, "%s%s%zu kernel", shows.text, *shows.text ? ":" : "", hidden);
	if (counts->inner_ids)
		phrases_add(list, 2, STYLE_WARN, "inner ids");
}

static bool counts_waits(const struct report *report)
{
	return report && !view_is_of_cpus(report->view) &&
	       (task_stats_wanted(report->layout) & MEMBER_BIT(MEMBER_BLOCKED_TIME));
}

void counts_keys(struct ui *ui, phrases *list)
{
	const struct pane *pane = ui_pane(ui);
	const char *verb = counts_waited_for(ui) ? "go there" : open_verb(pane);
	bool live = ui_is_counting(ui);

	bar_offer(ui, list, 9, "help", "help");
	bar_offer(ui, list, 4, "filter", "filter");
	bar_offer(ui, list, 7, "next-view", "view");
	bar_offer(ui, list, 5, "sort", shows_heat_map(ui) ? "column" : "sort");
	bar_offer_split(ui, list);
	if (live) {
		bar_offer(ui, list, 4, "toggle-waits", "waits");
		bar_offer(ui, list, 3, "events", "events");
		bar_offer(ui, list, 1, "presets", "presets");
	}
	if (pane->report && (ui->settings->selection.td_level || (live && !pane->report->layout->lacks_pmu)))
		bar_offer(ui, list, ui->settings->selection.td_level ? 8 : 3, "top-down", "top-down");
	bar_offer(ui, list, 6, "open", verb);
	if (strcmp(verb, "details") != 0)
		bar_offer(ui, list, 1, "details", "details");
	if (live || (ui->time.frame && ui->time.frame->profiles.n))
		bar_offer(ui, list, live ? 3 : 6, "profile", "profile");
	if (live && counts_waits(pane->report))
		bar_offer(ui, list, 5, "off-cpu", "off-CPU");
	if (ui->ended)
		bar_offer(ui, list, 3, "toggle-fold", "fold");
	else
		bar_offer(ui, list, 0, "columns", "columns");
	if (ui->counts.details.is_open && pane->report && pane->report->view <= VIEW_THREAD)
		bar_offer_task_actions(ui, list, 5);
	bar_offer_time(ui, list, 6);
	if (ui->counts.levels.n || ui->counts.details.is_open || shows_heat_map(ui) || pane->filter)
		bar_offer(ui, list, 6, "back", "back");
	bar_offer(ui, list, 8, "quit", "quit");
}

const struct screen_ops counts_screen = {
	COUNTS_SCREEN_OPS, .draw = draw, .move = counts_move, .move_sideways = table_view_scroll, .is_table = true,
};
