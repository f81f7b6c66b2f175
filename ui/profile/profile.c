/* A profile's life, and its tabs. */
#include "ui/profile/profile.h"

#include "base/clock.h"

struct profile *profile_push(struct ui *ui, const struct profile_feed *feed)
{
	struct profile *profile = mem_alloc(1, sizeof(*profile));
	unsigned families = FOR_ANY | FOR_RUNS | FOR_TABLES | FOR_PROFILES;

	profile->feed = feed;
	profile->profiler = monitor_profiler(ui->monitor);
	/* Behind a recorded profile the counts move on too, for the title and the timeline. */
	ui_push(ui, (struct ui_screen){ .ops = &functions_screen,
	                                .state = profile,
	                                .families = ui_is_replay(ui) ? families | FOR_TIME : families,
	                                .pane = &profile->pane,
	                                .holds_counts = !ui_is_replay(ui) });
	return profile;
}

static void leave_source(struct ui *ui)
{
	if (ui_screen(ui)->ops == &source_screen)
		ui_pop(ui);
}

void profile_leave(struct ui *ui)
{
	leave_source(ui);
	ui_pop(ui);
}

void profile_close(struct ui *ui, void *state)
{
	struct profile *profile = state;

	flame_view_free(&profile->flame);
	pane_free(&profile->pane);
	branch_report_free(&profile->branches);
	vec_free(&profile->expanded);
	scope_free(&profile->live.target);
	selection_free(&profile->live.selection);
	free(profile->title);
	free(profile);
	ui->time.is_whole_file = false;
	monitor_close_profile(ui->monitor, !ui->quit);
}

int profile_group_after(const struct profile *profile, int group)
{
	do
		group = (group + 1) % (int)profiler_layout(profile->profiler)->groups.n;
	while (!profiler_has_group(profile->profiler, group));
	return group;
}

int profile_tabs(const struct profile *profile)
{
	return profiler_has_branches(profile->profiler, profile->group) ? TAB_BRANCHES + 1 : TAB_BRANCHES;
}

enum redo profile_show_tab(struct ui *ui, int tab)
{
	static const struct screen_ops *const screens[] = { [TAB_CALLEES] = &functions_screen,
		                                            [TAB_CALLERS] = &functions_screen,
		                                            [TAB_FLAME] = &flame_screen,
		                                            [TAB_BRANCHES] = &branches_screen };
	struct profile *profile = profile_of(ui);

	if ((tab == TAB_FLAME) != (profile->tab == TAB_FLAME)) {
		pane_rewind(&profile->pane);
		profile->pane.hidden = 0;
	}
	leave_source(ui);
	ui_switch(ui, screens[tab]);
	profile->tab = (enum profile_tab)tab;
	profile->expanded.n = 0;
	profile->branches_top = 0;
	return REDO_REPORT;
}

void profile_show_group(struct ui *ui, int group)
{
	struct profile *profile = profile_of(ui);

	profile->group = group;
	profile->pane.sort = (struct sort){ 0 };
	profile->pane.hidden = 0;
	flame_view_free(&profile->flame);
	profile->live.last_tick = clock_now();
	profile->live.is_first_tick = true;
	profile_show_tab(ui, (int)profile->tab < profile_tabs(profile) ? (int)profile->tab : TAB_CALLEES);
}

void profile_show_first(struct ui *ui)
{
	struct profile *profile = profile_of(ui);

	profile->tab = profiler_kind(profile->profiler)->leads_with_stacks ? TAB_FLAME : TAB_CALLEES;
	profile_show_group(ui, profile_group_after(profile, -1));
}

bool profile_view_load(struct ui *ui, struct profile *profile)
{
	enum profile_tab tab = profile->tab;

	if (profile->feed->load)
		profile->feed->load(ui, profile);
	if (profile->tab != tab) {
		ui_screen(ui)->ops->update(ui, ui_screen(ui), REDO_REPORT);
		return false;
	}
	for (int i = 0; i < profiler_layout(profile->profiler)->groups.at[profile->group].n_members; i++)
		profile->estimates[i] = profiler_is_estimate(profile->profiler, profile->group, i);
	flame_free(&profile->flame.flame);
	return true;
}

struct table_options profile_table_options(const struct ui *ui, const struct profile *profile, const struct pane *pane)
{
	struct table_options options = ui_table_options(ui, pane->report->layout);
	int leader = profiler_leader(profile->profiler, profile->group);

	options.format.totals = true;
	options.format.shares = !ui->config.raw;
	options.format.estimates = profile->estimates;
	options.sort = pane->sort;
	if (options.sort.column.kind == COLUMN_NONE && leader > 0)
		options.sort.column = (struct column_id){ COLUMN_MEMBER, leader, TYPE_ALL };
	return options;
}

enum redo profile_back(struct ui *ui)
{
	return table_view_clear_filter(ui) ? REDO_TABLE : profile_quit(ui, 0);
}
