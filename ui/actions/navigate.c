/* Actions that move about: among rows, among views, and down into a row and back. */
#include "ui/views/profile.h"
#include "ui/views/topdown.h"

#define NO_VIEW VIEW_SYMBOL

enum redo move_cursor(struct ui *ui, int argument)
{
	struct pane *pane = ui_pane(ui);
	enum motion motion = (enum motion)argument;
	bool by_page = motion == MOTION_PAGE_UP || motion == MOTION_PAGE_DOWN;
	size_t position = pane_position(pane);

	if (ui_in_topdown(ui))
		return topdown_move(ui, motion);
	if (profile_shows(ui, TAB_FLAME))
		return flame_move(ui, motion);
	if (profile_shows(ui, TAB_BRANCHES)) {
		ui->profile->branches_top =
			motion_apply(motion, ui->profile->branches_top, ui->profile->branches.branches.n, pane->page);
		return REDO_DRAW;
	}
	if (!ui->profile && ui->details && by_page && ui->details_positions > 1) {
		ui->details_top = motion_apply(motion, ui->details_top, ui->details_positions, ui->details_page);
		return REDO_DRAW;
	}
	if (!ui->profile && ui->heat_map && (motion == MOTION_UP || motion == MOTION_DOWN))
		position = motion_apply(motion == MOTION_UP ? MOTION_PAGE_UP : MOTION_PAGE_DOWN, position,
		                        pane->table.entries.n, ui->heat_per_line);
	else
		position = motion_apply(motion, position, pane->table.entries.n, pane->page);
	pane_select(pane, position);
	return REDO_DRAW;
}

enum redo move_sideways(struct ui *ui, int step)
{
	struct pane *pane = ui_pane(ui);

	if (ui_in_topdown(ui))
		return topdown_toggle(ui, step);
	if (profile_shows(ui, TAB_FLAME))
		return flame_move_sideways(ui, step);
	if (!ui->profile && ui->heat_map)
		pane_select(pane, motion_apply(step < 0 ? MOTION_UP : MOTION_DOWN, pane_position(pane),
		                               pane->table.entries.n, 1));
	else
		pane_scroll_sideways(pane, step > 0 ? pane->hidden + 1 : MAX(pane->hidden, 1) - 1);
	return REDO_DRAW;
}

static enum redo enter_view(struct ui *ui, struct query query)
{
	if (view_is_of_cpus(query.view) != view_is_of_cpus(ui->query.view)) {
		struct sort left = ui->counts.sort;

		ui->counts.sort = ui->other_sort;
		ui->other_sort = left;
	}
	ui->query = query;
	ui->heat_map &= view_is_of_cpus(query.view);
	pane_rewind(&ui->counts);
	monitor_set_view(ui->monitor, query.view);
	return REDO_REPORT;
}

void ui_leave_levels(struct ui *ui)
{
	vec_each(level, &ui->levels) {
		free(level->filter);
		free(level->name);
	}
	vec_free(&ui->levels);
}

enum redo show_view(struct ui *ui, int view)
{
	/* A filter finds tasks in either of their views, but would hide every CPU or cgroup. */
	if (view != (int)ui->query.view && (view > VIEW_THREAD || ui->query.view > VIEW_THREAD))
		pane_set_filter(&ui->counts, NULL);
	ui_leave_levels(ui);
	return enter_view(ui, (struct query){ .view = (enum view)view });
}

enum redo next_view(struct ui *ui, int step)
{
	int tabs = VIEW_CGROUP + 1, tab = view_is_of_cpus(ui->query.view) ? VIEW_CPU : (int)ui->query.view;

	if (!ui->profile)
		return show_view(ui, (tab + tabs + step) % tabs);
	tabs = profile_tabs(ui->profile);
	return profile_show_tab(ui, ((int)ui->profile->tab + tabs + step) % tabs);
}

enum redo next_rollup(struct ui *ui, int unused)
{
	enum view view = ui->query.view;

	(void)unused;
	return show_view(ui, view == VIEW_SOCKET ? VIEW_CPU : view >= VIEW_CORE ? (int)view + 1 : VIEW_CORE);
}

enum redo toggle_heat_map(struct ui *ui, int unused)
{
	(void)unused;
	if (!view_is_of_cpus(ui->query.view))
		show_view(ui, VIEW_CPU);
	ui->heat_map = !ui->heat_map;
	return REDO_REPORT;
}

/* The view of what is inside a row, where the frame can tell. */
static enum view view_below(const struct report *report, const struct row *row)
{
	enum source_kind source = report->frame->source;

	if (row->key.kind == ROW_FOLDED)
		return report->view;
	if (row->key.kind != ROW_PLAIN || report->view == VIEW_THREAD)
		return NO_VIEW;
	if (report->view == VIEW_PROCESS)
		return VIEW_THREAD;
	if (report->view == VIEW_CGROUP)
		return source == SOURCE_BPF || source == SOURCE_THREAD ? VIEW_PROCESS : NO_VIEW;
	if (report->view == VIEW_CPU)
		return source == SOURCE_BPF ? VIEW_PROCESS : NO_VIEW;
	return VIEW_CPU;
}

const char *ui_open_verb(struct ui *ui)
{
	const struct pane *pane = ui_pane(ui);

	if (!pane->report)
		return "details";
	if (ui->profile)
		return profile_shows(ui, TAB_FLAME) ? "zoom" : "source";
	if (pane_entry(pane)->row->key.kind == ROW_FOLDED)
		return "unfold";

	enum view below = view_below(pane->report, pane_entry(pane)->row);

	return below == NO_VIEW ? "details" : below == VIEW_THREAD ? "threads" : below == VIEW_CPU ? "CPUs" : "tasks";
}

enum redo open_row(struct ui *ui, int unused)
{
	if (ui->profile && ui->profile->source.function)
		return REDO_DRAW;
	if (ui->profile)
		return profile_shows(ui, TAB_FLAME) ? flame_zoom(ui) : toggle_source(ui, unused);
	if (ui->topdown)
		return toggle_branch(ui, unused);

	struct pane *pane = &ui->counts;
	const struct row *row = pane_entry(pane)->row;
	enum view below = view_below(pane->report, row);

	if (below == NO_VIEW)
		return toggle_details(ui, unused);
	*vec_push(&ui->levels) =
		(struct level){ ui->query, row->key, pane->filter, row_title(row), pane->top, ui->heat_map };
	pane->filter = NULL;
	return enter_view(ui, (struct query){ .view = below, .has_within = true, .within = row->key });
}

static enum redo leave_level(struct ui *ui)
{
	struct level level = ui->levels.at[--ui->levels.n];
	struct pane *pane = &ui->counts;

	enter_view(ui, level.query);
	pane->filter = level.filter;
	pane->selected = level.selected;
	pane->follows = true;
	pane->top = level.top;
	ui->heat_map = level.heat_map;
	free(level.name);
	return REDO_REPORT;
}

enum redo go_back(struct ui *ui, int unused)
{
	if (ui_in_topdown(ui))
		return toggle_topdown(ui, unused);
	if (!ui->profile && ui->details)
		return toggle_details(ui, unused);
	if (ui_pane(ui)->filter) {
		pane_set_filter(ui_pane(ui), NULL);
		return REDO_TABLE;
	}
	if (ui->profile && ui->profile->source.function)
		return toggle_source(ui, unused);
	if (profile_shows(ui, TAB_FLAME) && ui->profile->flame.zooms.n)
		return flame_unzoom(ui);
	if (ui->profile)
		return toggle_profile(ui, unused);
	if (ui->levels.n)
		return leave_level(ui);
	return ui->heat_map ? toggle_heat_map(ui, unused) : REDO_DRAW;
}

enum redo toggle_details(struct ui *ui, int unused)
{
	struct pane *pane = ui_pane(ui);

	(void)unused;
	if (ui->profile) {
		const struct row *row = pane_entry(pane)->row;

		return ui_say(ui, "%s%s%s", row->name + strspn(row->name, " "), row->detail ? " in " : "",
		              row->detail ? row->detail : "");
	}
	ui->details = !ui->details;
	ui->details_top = 0;
	if (ui->details && pane->report)
		pane_select(pane, pane_position(pane));
	return REDO_DRAW;
}

static void toggle_id(ids *list, uint64_t id)
{
	for (size_t i = 0; i < list->n; i++) {
		if (list->at[i] == id) {
			vec_remove(list, i);
			return;
		}
	}
	*vec_push(list) = id;
}

enum redo toggle_branch(struct ui *ui, int unused)
{
	struct pane *pane = ui_pane(ui);
	const struct entry *entry = pane_entry(pane);

	(void)unused;
	if (ui_in_topdown(ui))
		return topdown_toggle(ui, 0);
	if (profile_shows(ui, TAB_BRANCHES) || profile_shows(ui, TAB_FLAME))
		return REDO_DRAW;
	if (!entry->has_children)
		return ui_say(ui,
		              pane->table.options.tree ? "There is nothing below this row." : "This works in a tree.");
	pane_select(pane, pane_position(pane));
	toggle_id(ui->profile ? &ui->profile->expanded : &pane->closed, entry->row->key.id);
	return ui->profile ? REDO_REPORT : REDO_TABLE;
}

static int take_quit(struct ui *ui, const char *text, struct error *error)
{
	(void)text, (void)error;
	ui->quit = true;
	return 0;
}

enum redo quit_program(struct ui *ui, int unused)
{
	struct prompt question = { .label = "Stop the command and quit? (y/n)",
		                   .hint = "The command is still running. Quitting stops it, and all that it started.",
		                   .take = take_quit,
		                   .yes_or_no = true };

	(void)unused;
	if (monitor_command_runs(ui->monitor))
		return prompt_open(ui, question, "");
	ui->quit = true;
	return REDO_DRAW;
}
