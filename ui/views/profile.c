#include "ui/views/profile.h"

#include "base/clock.h"
#include "ui/views/topdown.h"

#define FIRST_TICK_NS (200 * NS_PER_MS)
#define BRANCHES_SHOWN 1000

static int n_groups(const struct profile *profile)
{
	return (int)profiler_layout(profile->profiler)->groups.n;
}

/* The next that is sampled, round to this one again. */
static int group_after(const struct profile *profile, int group)
{
	do
		group = (group + 1) % n_groups(profile);
	while (!profiler_has_group(profile->profiler, group));
	return group;
}

static void start_afresh(struct ui *ui, int group)
{
	struct profile *profile = ui->profile;

	profile->group = group;
	profile->pane.sort = (struct sort){ 0 };
	profile->pane.hidden = 0;
	profile->next_tick = clock_now() + MIN(FIRST_TICK_NS, ui->settings->interval_ns);
	profile_show_tab(ui, (int)profile->tab < profile_tabs(profile) ? (int)profile->tab : TAB_CALLEES);
}

int profile_open(struct ui *ui, const struct scope *target, const struct selection *selection, struct error *error)
{
	int status = monitor_open_profile(ui->monitor, target, selection, error);

	if (status < 0)
		return status;
	ui->profile = mem_alloc(1, sizeof(*ui->profile));
	ui->profile->profiler = monitor_profiler(ui->monitor);
	ui->settings->profile = true;
	start_afresh(ui, group_after(ui->profile, -1));
	return 0;
}

void profile_close(struct ui *ui, bool resume)
{
	struct profile *profile = ui->profile;

	pane_free(&profile->pane);
	branch_report_free(&profile->branches);
	vec_free(&profile->expanded);
	free(profile);
	ui->profile = NULL;
	ui->settings->profile = false;
	monitor_close_profile(ui->monitor, resume);
}

uint64_t profile_deadline(const struct profile *profile)
{
	return profile->paused ? WAIT_FOREVER : profile->next_tick;
}

bool profile_poll(struct ui *ui)
{
	static const enum ageing ageings[UNIT_COUNT] = {
		[UNIT_RATE] = AGEING_FADE, [UNIT_INTERVAL] = AGEING_DROP, [UNIT_CUMULATIVE] = AGEING_KEEP
	};
	struct profile *profile = ui->profile;
	uint64_t now = clock_now();

	if (now < profile_deadline(profile))
		return false;
	profiler_tick(profile->profiler, ageings[ui->config.unit]);
	profile->next_tick = now + ui->settings->interval_ns;
	profile->ticks++;
	return true;
}

static void load(struct profile *profile)
{
	struct tree_query query = { .direction = profile->tab == TAB_CALLERS ? TREE_CALLERS : TREE_CALLEES,
		                    .expanded = profile->expanded.at,
		                    .n_expanded = profile->expanded.n };

	pane_load(&profile->pane, profiler_report(profile->profiler, profile->group, &query));
	for (int i = 0; i < profiler_layout(profile->profiler)->groups.at[profile->group].n_members; i++)
		profile->estimates[i] = profiler_is_estimate(profile->profiler, profile->group, i);
	branch_report_free(&profile->branches);
	profile->branches = profile->tab == TAB_BRANCHES
	                            ? profiler_branches(profile->profiler, profile->group, BRANCHES_SHOWN)
	                            : (struct branch_report){ 0 };
}

void profile_redo(struct ui *ui, enum redo redo)
{
	struct profile *profile = ui->profile;

	if (redo >= REDO_REPORT)
		load(profile);
	if (redo < REDO_TABLE || !profile->pane.report)
		return;

	struct table_options options = ui_table_options(ui, profile->pane.report->layout);
	int leader = profiler_leader(profile->profiler, profile->group);

	options.format.totals = true;
	options.format.shares = !ui->config.raw;
	options.format.estimates = profile->estimates;
	options.tree = true;
	options.sort = profile->pane.sort;
	if (options.sort.column.kind == COLUMN_NONE && leader > 0)
		options.sort.column = (struct column_id){ COLUMN_MEMBER, leader, TYPE_ALL };
	pane_arrange(&profile->pane, options);
}

int profile_tabs(const struct profile *profile)
{
	return profiler_has_branches(profile->profiler, profile->group) ? TAB_BRANCHES + 1 : TAB_BRANCHES;
}

enum redo profile_show_tab(struct ui *ui, int tab)
{
	ui->profile->tab = (enum profile_tab)tab;
	ui->profile->expanded.n = 0;
	ui->profile->branches_top = 0;
	return REDO_REPORT;
}

/* From the tree: the event that locates its node, as precisely as can be; or else the default group. */
static struct selection choose_sampled(const struct ui *ui)
{
	struct selection selection = ui->topdown ? (struct selection){ 0 } : selection_copy(&ui->settings->selection);
	char *event = ui->topdown ? topdown_sampled_event(ui) : NULL;

	if (event)
		*vec_push(&selection.events) = mem_printf("%s%sP", event, strchr(event, '/') ? "" : ":");
	free(event);
	return selection;
}

enum redo toggle_profile(struct ui *ui, int unused)
{
	struct scope target = { 0 };
	struct error error;

	(void)unused;
	if (ui->profile) {
		ui->quit = ui->ended;
		profile_close(ui, !ui->ended);
		return REDO_REPORT;
	}
	if (!ui->counts.report)
		return REDO_DRAW;
	if (!ui->topdown)
		pane_select(&ui->counts, pane_position(&ui->counts));

	const struct row *row = ui->topdown ? topdown_row(ui) : pane_entry(&ui->counts)->row;

	if (!row)
		return ui_say(ui, "This row did not run in the interval on show.");
	if (scope_of_row(&target, monitor_scope(ui->monitor), ui->counts.report, row, &error) < 0)
		return ui_complain(ui, &error);
	/* Reading symbols and opening events on many threads can take a moment. */
	ui_say(ui, "Starting the profile...");
	ui_draw(ui);
	ui_unsay(ui);

	struct selection selection = choose_sampled(ui);

	if (profile_open(ui, &target, &selection, &error) < 0)
		ui_complain(ui, &error);
	selection_free(&selection);
	scope_free(&target);
	return REDO_REPORT;
}

static int take_leader(struct ui *ui, const struct menu *menu, const struct menu_item *item, struct error *error)
{
	struct profile *profile = ui->profile;
	const struct layout *layout = profiler_layout(profile->profiler);
	int group = layout_group_of(layout, (int)item->tag), member = (int)item->tag - layout->groups.at[group].first;

	(void)menu;
	pane_load(&profile->pane, NULL);

	int status = profiler_set_leader(profile->profiler, group, member, error);

	if (status == 0) {
		profile->paused = false;
		pane_rewind(&profile->pane);
		start_afresh(ui, group);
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
	int next = group_after(ui->profile, ui->profile->group);

	(void)unused;
	if (next == ui->profile->group)
		return ui_say(ui, "This is the only group that is sampled.");
	start_afresh(ui, next);
	return REDO_REPORT;
}
