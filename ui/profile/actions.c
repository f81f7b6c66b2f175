/* Actions that open and leave a profile, and choose what it samples and shows. */
#include "ui/profile/profile.h"
#include "ui/views/topdown.h"

static bool is_in_tree(const struct ui *ui)
{
	return ui_screen(ui)->ops == &topdown_screen;
}

/* From the tree: the event that locates its node, as precisely as can be; or else the default group. */
static struct selection choose_sampled(const struct ui *ui)
{
	struct selection selection = { 0 };

	if (!is_in_tree(ui))
		return selection_copy(&ui->settings->selection);

	char *event = topdown_sampled_event(ui);

	if (event)
		*vec_push(&selection.events) = event;
	return selection;
}

/* Frees the scope and the selection. */
static enum redo open_live(struct ui *ui, const struct profile_kind *kind, struct scope *scope,
                           struct selection *selection)
{
	struct error error;

	if (profile_open_live(ui, &(struct profile_target){ kind, scope, selection }, &error) < 0)
		ui_complain(ui, &error);
	selection_free(selection);
	scope_free(scope);
	return REDO_REPORT;
}

/* Reading symbols and opening events on many threads can take a moment. */
static void announce_start(struct ui *ui)
{
	ui_announce(ui, "Starting the profile...");
}

static enum redo open_on_row(struct ui *ui, const struct profile_kind *kind)
{
	struct pane *pane = &ui->counts.pane;
	struct scope scope = { 0 };
	struct error error;

	if (ui->ended)
		return ui_say(ui, "A profile needs live counters, and the command has ended.");
	if (!pane->report)
		return REDO_DRAW;
	if (!is_in_tree(ui))
		pane_select(pane, pane_position(pane));

	const struct row *row = is_in_tree(ui) ? topdown_row(ui) : pane_entry(pane)->row;

	if (!row)
		return ui_say(ui, "This row did not run in the interval on show.");
	if (ui_is_replay(ui)) {
		if (profile_open_recorded(ui, kind, row->key, row->key.kind == ROW_TOTAL ? NULL : row_title(row),
		                          &error) < 0)
			ui_complain(ui, &error);
		return REDO_REPORT;
	}
	if (scope_of_row(&scope, monitor_scope(ui->monitor), pane->report, row, &error) < 0)
		return ui_complain(ui, &error);

	struct selection selection = choose_sampled(ui);

	announce_start(ui);
	return open_live(ui, kind, &scope, &selection);
}

enum redo toggle_profile(struct ui *ui, int unused)
{
	(void)unused;
	return open_on_row(ui, &on_cpu_profile);
}

enum redo toggle_off_cpu(struct ui *ui, int unused)
{
	(void)unused;
	return open_on_row(ui, &off_cpu_profile);
}

/* Once the run has ended, there are no counts to go back to. */
enum redo profile_quit(struct ui *ui, int unused)
{
	(void)unused;
	if (ui->ended) {
		ui_say(ui, "The run has ended, and counting with it. Only the profile is left.");
		return REDO_DRAW;
	}
	profile_leave(ui);
	return REDO_REPORT;
}

const struct profile_kind *profile_other_kind(const struct profile *profile)
{
	return profiler_kind(profile->profiler)->follows_switches ? &on_cpu_profile : &off_cpu_profile;
}

static enum redo reopen_as(struct ui *ui, const struct profile_kind *kind)
{
	const struct profile *profile = profile_of(ui);

	if (!ui_is_counting(ui))
		return ui_say(ui, "This profile was taken %s, and no other can be taken now.",
		              profiler_kind(profile->profiler)->name);

	struct scope scope = scope_copy(&profile->live.target);
	struct selection selection = selection_copy(&profile->live.selection);

	announce_start(ui);
	profile_leave(ui);
	return open_live(ui, kind, &scope, &selection);
}

enum redo profile_change_kind(struct ui *ui, int unused)
{
	(void)unused;
	return reopen_as(ui, profile_other_kind(profile_of(ui)));
}

enum redo toggle_wakers(struct ui *ui, int unused)
{
	(void)unused;
	return reopen_as(ui, profiler_kind(profile_of(ui)->profiler)->follows_wakers ? &off_cpu_profile
	                                                                             : &off_wake_profile);
}

enum redo profile_pause(struct ui *ui, int unused)
{
	return profile_of(ui)->feed->pause(ui, unused);
}

enum redo profile_next_unit(struct ui *ui, int unused)
{
	return profile_of(ui)->feed->next_unit(ui, unused);
}

enum redo profile_next_tab(struct ui *ui, int step)
{
	int tabs = profile_tabs(profile_of(ui));

	return profile_show_tab(ui, ((int)profile_of(ui)->tab + tabs + step) % tabs);
}

/* In place of the details: the whole name, which the table may have cut. */
enum redo profile_name_row(struct ui *ui, int unused)
{
	const struct row *row = pane_entry(ui_pane(ui))->row;
	const char *name = row->name + strspn(row->name, " ");

	(void)unused;
	return row->detail ? ui_say(ui, "%s in %s", name, row->detail) : ui_say(ui, "%s", name);
}

enum redo profile_do_nothing(struct ui *ui, int unused)
{
	(void)ui, (void)unused;
	return REDO_DRAW;
}

enum redo toggle_flame(struct ui *ui, int unused)
{
	(void)unused;
	return profile_show_tab(ui, ui_screen(ui)->ops == &flame_screen ? TAB_CALLEES : TAB_FLAME);
}

static int take_leader(struct ui *ui, const struct menu *menu, const struct menu_item *item, struct error *error)
{
	struct profile *profile = profile_of(ui);
	const struct layout *layout = profiler_layout(profile->profiler);
	int group = layout_group_of(layout, (int)item->tag), member = (int)item->tag - layout->groups.at[group].first;
	int status = profiler_set_leader(profile->profiler, group, member, error);

	(void)menu;
	if (status == 0) {
		profile->live.paused = false;
		pane_rewind(&profile->pane);
		profile_show_group(ui, group);
	}
	return status;
}

enum redo pick_leader(struct ui *ui, int unused)
{
	const struct profile *profile = profile_of(ui);
	const struct layout *layout = profiler_layout(profile->profiler);
	const struct layout_group *group = &layout->groups.at[profile->group];
	struct menu *menu = menu_open(ui, (struct menu){ .title = "Sample on", .verb = "choose", .take = take_leader });
	int leader = profiler_leader(profile->profiler, profile->group);

	(void)unused;
	for (int i = 0; i < group->n_members; i++)
		menu_add(menu, layout->members.at[group->first + i].name, i == leader ? "samples now" : "",
		         (size_t)group->first + (size_t)i);
	menu->cursor = (size_t)MAX(leader, 0);
	return REDO_DRAW;
}

enum redo next_group(struct ui *ui, int unused)
{
	int next = profile_group_after(profile_of(ui), profile_of(ui)->group);

	(void)unused;
	if (next == profile_of(ui)->group)
		return ui_say(ui, "This is the only group that is sampled.");
	profile_show_group(ui, next);
	return REDO_REPORT;
}
