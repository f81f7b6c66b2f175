/* The two lines that can be clicked: the tabs, and the key bar. */
#include "base/text.h"
#include "frame/task_stats.h"
#include "ui/views/phrases.h"
#include "ui/views/profile.h"
#include "ui/views/topdown.h"

void ui_add_key_hint(const struct ui *ui, struct line *line, const char *action, const char *label)
{
	struct key_label key = keymap_key(&ui->keymap, action);

	if (!*key.text)
		return;
	line_add(line, STYLE_ACCENT, key.text);
	line_addf(line, STYLE_PLAIN, ":%s", label);
}

static void add_tab(struct ui *ui, const char *label, bool chosen, struct target target, struct line *line)
{
	target.start = line->width;
	line_addf(line, chosen ? STYLE_STRONG : STYLE_DIM, chosen ? "[%s]" : " %s ", label);
	target.end = line->width;
	*vec_push(&ui->targets) = target;
}

static void add_view_tabs(struct ui *ui, int y, struct line *line)
{
	static const char *const labels[] = { "Process", "Thread", "CPU", "Cgroup", "Core", "LLC", "Node", "Socket" };
	static const char *const names[] = { "view-process", "view-thread", "view-cpu", "view-cgroup" };

	for (enum view tab = 0; tab <= VIEW_CGROUP; tab++) {
		bool chosen = tab == ui->query.view || (tab == VIEW_CPU && view_is_of_cpus(ui->query.view));

		add_tab(ui, labels[chosen ? ui->query.view : tab], chosen,
		        (struct target){ .y = y, .action = action_find(names[tab]) }, line);
	}
}

static void add_profile_tabs(struct ui *ui, int y, struct line *line)
{
	static const char *const labels[] = { "Callees", "Callers", "Flame", "Branches" };

	for (int tab = 0; tab <= TAB_BRANCHES && tab < profile_tabs(ui->profile); tab++)
		add_tab(ui, labels[tab], profile_shows(ui, (enum profile_tab)tab),
		        (struct target){ .y = y, .run = profile_show_tab, .argument = tab }, line);
	if (ui->profile->source.function)
		add_tab(ui, "Source", true, (struct target){ .y = y, .action = action_find("annotate") }, line);
}

/* What narrows or changes the rows, and what is out of sight. */
static void describe_rows(struct ui *ui, phrases *list)
{
	const struct pane *pane = ui_pane(ui);
	const struct table *table = &pane->table;
	const notices *said = ui_notices(ui);
	struct key_label key = keymap_key(&ui->keymap, "notices");
	bool tasks = !ui->profile && !ui->topdown && ui->query.view <= VIEW_THREAD;
	bool has_columns = ui->profile ? !profile_shows(ui, TAB_BRANCHES) && !profile_shows(ui, TAB_FLAME)
	                               : !ui->heat_map && !ui->topdown;

	if (ui_in_topdown(ui) && ui->topdown->follows)
		phrases_add(list, 2, STYLE_ACCENT, "following the bottleneck");
	if (!ui->profile && ui->levels.n)
		phrases_add(list, 3, STYLE_WARN, "in %.60s", ui->levels.at[ui->levels.n - 1].name);
	if (pane->filter && !ui_in_topdown(ui))
		phrases_add(list, 3, STYLE_WARN, "%s: %.40s", profile_shows(ui, TAB_FLAME) ? "search" : "filter",
		            pane->filter);
	if (profile_shows(ui, TAB_FLAME) && ui->profile->flame.zooms.n)
		phrases_add(list, 3, STYLE_WARN, "zoomed");
	if (tasks && ui->query.fold)
		phrases_add(list, 1, STYLE_ACCENT, "folded");
	if (tasks && table->kernel_rows_hidden) {
		struct key_label shows = keymap_key(&ui->keymap, "toggle-kernel-threads");

		phrases_add(list, 0, STYLE_DIM, "%s%s%zu kernel", shows.text, *shows.text ? ":" : "",
		            table->kernel_rows_hidden);
	}
	if (tasks && ui->inner_ids)
		phrases_add(list, 2, STYLE_WARN, "inner ids");
	if (said && said->n)
		phrases_add(list, 0, STYLE_DIM, "%s%s%zu notice%s", key.text, *key.text ? ":" : "", said->n,
		            said->n > 1 ? "s" : "");
	if (has_columns && table->hidden_left)
		phrases_add(list, 1, STYLE_ACCENT, "%s %zu more", ui->glyphs->left, table->hidden_left);
	if (has_columns && table->hidden_right)
		phrases_add(list, 1, STYLE_ACCENT, "%zu more %s", table->hidden_right, ui->glyphs->right);
}

void tabs_line(struct ui *ui, int y, struct line *line)
{
	phrases list = { 0 };

	if (ui->profile)
		add_profile_tabs(ui, y, line);
	else if (ui->topdown)
		add_tab(ui, "Top-down", true, (struct target){ .y = y, .action = action_find("top-down") }, line);
	else
		add_view_tabs(ui, y, line);
	line_add(line, STYLE_PLAIN, " ");
	describe_rows(ui, &list);
	phrases_fit(&list, ui->terminal.width - line->width);

	int needed = -PHRASE_GAP;

	vec_each(phrase, &list)
		needed += text_width(phrase->text) + PHRASE_GAP;
	line_pad(line, STYLE_PLAIN, ui->terminal.width - MAX(needed, 0));
	phrases_put(&list, line, ui->terminal.width);
}

static void offer(const struct ui *ui, phrases *list, int need, const char *action, const char *label)
{
	struct key_label key = keymap_key(&ui->keymap, action);

	if (*key.text)
		phrases_add(list, need, STYLE_PLAIN, "%s:%s", key.text, label)->tag = action_find(action);
}

static void offer_for_time(const struct ui *ui, phrases *list)
{
	if (ui->profile || !ui->ended)
		offer(ui, list, ui->settings->replay ? 3 : 0, "pause", "pause");
	if (ui->settings->replay)
		offer(ui, list, 3, "seek", "seek");
	if (!monitor_position(ui->monitor).is_file)
		return;
	offer(ui, list, ui->profile ? 2 : 6, "next-peak", "peak");
	offer(ui, list, ui->range.is_open || ui->range.sum ? 7 : 2, "mark-range",
	      ui->range.sum       ? "drop range"
	      : ui->range.is_open ? "end range"
	                          : "range");
	if (ui->range.is_open || ui->range.sum)
		offer(ui, list, 6, "save-range", "save");
}

static void offer_for_profile(struct ui *ui, phrases *list)
{
	const struct pane *pane = ui_pane(ui);
	bool is_flame = profile_shows(ui, TAB_FLAME),
	     is_tree = profile_shows(ui, TAB_CALLEES) || profile_shows(ui, TAB_CALLERS);

	offer(ui, list, 9, "help", "help");
	offer(ui, list, 4, "filter", is_flame ? "search" : "filter");
	offer(ui, list, 7, "next-view", "view");
	if (!ui->profile->source.function)
		offer(ui, list, is_flame ? 5 : 3, "sort", is_flame ? "width/colour" : "sort");
	if (pane->report && pane->report->layout->n_types > 1)
		offer(ui, list, 2, "toggle-split", "split/merge");
	if (is_tree || is_flame)
		offer(ui, list, 6, "open", ui_open_verb(ui));
	if (is_flame)
		offer(ui, list, 3, "annotate", "source");
	if (is_tree && pane->report)
		offer(ui, list, 5, "toggle-branch",
		      pane_entry(pane)->has_children && !pane_entry(pane)->closed ? "close" : "expand");
	if (!ui->settings->replay && !profiler_is_off_cpu(ui->profile->profiler))
		offer(ui, list, 3, "leader", "leader");
	if (!ui->settings->replay && !ui->ended)
		offer(ui, list, 1, "off-cpu", profiler_is_off_cpu(ui->profile->profiler) ? "on-CPU" : "off-CPU");
	if (profiler_layout(ui->profile->profiler)->groups.n > 1)
		offer(ui, list, 3, "next-group", "group");
	offer_for_time(ui, list);
	offer(ui, list, 6, "back", "back");
	offer(ui, list, 8, "quit", "quit");
}

static bool counts_waits(const struct report *report)
{
	return report && !view_is_of_cpus(report->view) &&
	       (task_stats_wanted(report->layout) & MEMBER_BIT(MEMBER_BLOCKED_TIME));
}

static void offer_for_table(struct ui *ui, phrases *list)
{
	const struct pane *pane = ui_pane(ui);
	const char *verb = ui_open_verb(ui);
	bool live = !ui->settings->replay && !ui->ended;

	offer(ui, list, 9, "help", "help");
	offer(ui, list, 4, "filter", "filter");
	offer(ui, list, 7, "next-view", "view");
	offer(ui, list, 5, "sort", ui->heat_map ? "column" : "sort");
	if (pane->report && pane->report->layout->n_types > 1)
		offer(ui, list, 2, "toggle-split", "split/merge");
	if (live) {
		offer(ui, list, 4, "toggle-waits", "waits");
		offer(ui, list, 3, "events", "events");
		offer(ui, list, 1, "presets", "presets");
	}
	if (pane->report && (ui->settings->selection.td_level || (live && !pane->report->layout->lacks_pmu)))
		offer(ui, list, ui->settings->selection.td_level ? 8 : 3, "top-down", "top-down");
	offer(ui, list, 6, "open", verb);
	if (strcmp(verb, "details") != 0)
		offer(ui, list, 1, "details", "details");
	if (live || (ui->shown && ui->shown->profiles.n))
		offer(ui, list, live ? 3 : 6, "profile", "profile");
	if (live && counts_waits(pane->report))
		offer(ui, list, 5, "off-cpu", "off-CPU");
	offer(ui, list, ui->ended ? 3 : 0, ui->ended ? "toggle-fold" : "columns", ui->ended ? "fold" : "columns");
	offer_for_time(ui, list);
	if (ui->levels.n || ui->details || ui->heat_map || pane->filter)
		offer(ui, list, 6, "back", "back");
	offer(ui, list, 8, "quit", "quit");
}

static void offer_for_topdown(const struct ui *ui, phrases *list)
{
	bool live = !ui->settings->replay && !ui->ended;

	offer(ui, list, 9, "help", "help");
	offer(ui, list, 6, "open", "open/close");
	if (live)
		offer(ui, list, 5, "profile", "profile");
	if (ui->counts.report && ui->counts.report->layout->n_types > 1)
		offer(ui, list, 2, "toggle-split", "split/merge");
	offer(ui, list, 1, "pause", "pause");
	offer(ui, list, 7, "back", "back");
	offer(ui, list, 8, "quit", "quit");
}

static void offer_for_dialog(const struct ui *ui, phrases *list)
{
	if (ui->menu.title) {
		phrases_add(list, 0, STYLE_PLAIN, "Type:search");
		if (ui->menu.can_mark)
			phrases_add(list, 1, STYLE_PLAIN, "Tab:mark for a group");
		phrases_add(list, 2, STYLE_PLAIN, "Enter:%s", ui->menu.verb);
		phrases_add(list, 3, STYLE_PLAIN, ui->menu.stays ? "Esc:close" : "Esc:cancel");
		return;
	}
	if (ui->page.top + 1 < ui->page.n_positions)
		phrases_add(list, 0, STYLE_PLAIN, "Space:more");
	phrases_add(list, 1, STYLE_PLAIN, "Esc:close");
}

void key_bar_line(struct ui *ui, int y, struct line *line)
{
	phrases list = { 0 };

	if (ui->menu.title || ui->page.fill)
		offer_for_dialog(ui, &list);
	else if (ui_in_topdown(ui))
		offer_for_topdown(ui, &list);
	else if (ui->profile)
		offer_for_profile(ui, &list);
	else
		offer_for_table(ui, &list);
	phrases_fit(&list, ui->terminal.width);
	vec_each(phrase, &list) {
		const char *label = strrchr(phrase->text, ':');
		int start = line->width;

		line_addf(line, STYLE_ACCENT, "%.*s", (int)(label - phrase->text), phrase->text);
		line_add(line, STYLE_PLAIN, label);
		if (phrase->tag)
			*vec_push(&ui->targets) =
				(struct target){ .y = y, .start = start, .end = line->width, .action = phrase->tag };
		line_pad(line, STYLE_PLAIN, line->width + PHRASE_GAP);
	}
	phrases_free(&list);
}
