/* Actions that open and leave a profile, and choose what it samples and shows. */
#include "ui/views/profile.h"
#include "ui/views/topdown.h"

/* From the tree: the event that locates its node, as precisely as can be; or else the default group. */
static struct selection choose_sampled(const struct ui *ui)
{
	struct selection selection = ui->topdown ? (struct selection){ 0 } : selection_copy(&ui->settings->selection);
	char *event = ui->topdown ? topdown_sampled_event(ui) : NULL;

	if (event)
		*vec_push(&selection.events) = event;
	return selection;
}

/* Reading symbols and opening events on many threads can take a moment. Frees the target and the selection. */
static enum redo open_live(struct ui *ui, struct scope *target, struct selection *selection, bool off_cpu)
{
	struct error error;

	ui_say(ui, "Starting the profile...");
	ui_draw(ui);
	ui_unsay(ui);
	if (ui->profile)
		profile_close(ui, true);
	ui->settings->off_cpu = off_cpu;
	if (profile_open(ui, target, selection, &error) < 0)
		ui_complain(ui, &error);
	selection_free(selection);
	scope_free(target);
	return REDO_REPORT;
}

static enum redo open_on_row(struct ui *ui, bool off_cpu)
{
	struct scope target = { 0 };
	struct error error;

	if (ui->ended)
		return ui_say(ui, "A profile needs live counters, and the command has ended.");
	if (!ui->counts.report)
		return REDO_DRAW;
	if (!ui->topdown)
		pane_select(&ui->counts, pane_position(&ui->counts));

	const struct row *row = ui->topdown ? topdown_row(ui) : pane_entry(&ui->counts)->row;

	if (!row)
		return ui_say(ui, "This row did not run in the interval on show.");
	if (ui->settings->replay) {
		ui->settings->off_cpu = off_cpu;
		if (profile_open_recorded(ui, row->key, row->key.kind == ROW_TOTAL ? NULL : row_title(row), false,
		                          &error) < 0)
			ui_complain(ui, &error);
		return REDO_REPORT;
	}
	if (scope_of_row(&target, monitor_scope(ui->monitor), ui->counts.report, row, &error) < 0)
		return ui_complain(ui, &error);

	struct selection selection = choose_sampled(ui);

	return open_live(ui, &target, &selection, off_cpu);
}

enum redo toggle_profile(struct ui *ui, int unused)
{
	(void)unused;
	if (!ui->profile)
		return open_on_row(ui, false);
	ui->quit = ui->ended;
	profile_close(ui, !ui->ended);
	return REDO_REPORT;
}

/* In a profile, it changes to the other kind for the same target. */
enum redo toggle_off_cpu(struct ui *ui, int unused)
{
	(void)unused;
	if (!ui->profile)
		return open_on_row(ui, true);
	if (ui->settings->replay || ui->ended)
		return ui_say(ui, "This profile was taken %s the CPU, and no other can be taken now.",
		              profiler_is_off_cpu(ui->profile->profiler) ? "off" : "on");

	struct scope target = scope_copy(&ui->profile->target);
	struct selection selection = selection_copy(&ui->profile->selection);

	return open_live(ui, &target, &selection, !profiler_is_off_cpu(ui->profile->profiler));
}

enum redo toggle_flame(struct ui *ui, int unused)
{
	(void)unused;
	return profile_show_tab(ui, profile_shows(ui, TAB_FLAME) ? TAB_CALLEES : TAB_FLAME);
}

static int take_leader(struct ui *ui, const struct menu *menu, const struct menu_item *item, struct error *error)
{
	struct profile *profile = ui->profile;
	const struct layout *layout = profiler_layout(profile->profiler);
	int group = layout_group_of(layout, (int)item->tag), member = (int)item->tag - layout->groups.at[group].first;
	int status = profiler_set_leader(profile->profiler, group, member, error);

	(void)menu;
	if (status == 0) {
		profile->paused = false;
		pane_rewind(&profile->pane);
		profile_show_group(ui, group);
	}
	return status;
}

enum redo pick_leader(struct ui *ui, int unused)
{
	const struct profile *profile = ui->profile;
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
	int next = profile_group_after(ui->profile, ui->profile->group);

	(void)unused;
	if (next == ui->profile->group)
		return ui_say(ui, "This is the only group that is sampled.");
	profile_show_group(ui, next);
	return REDO_REPORT;
}
