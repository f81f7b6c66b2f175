#include "ui/views/profile.h"

#include "base/clock.h"

#include <errno.h>

#define FIRST_TICK_NS (200 * NS_PER_MS)
#define BRANCHES_SHOWN 1000

static int n_groups(const struct profile *profile)
{
	return (int)profiler_layout(profile->profiler)->groups.n;
}

int profile_group_after(const struct profile *profile, int group)
{
	do
		group = (group + 1) % n_groups(profile);
	while (!profiler_has_group(profile->profiler, group));
	return group;
}

void profile_show_group(struct ui *ui, int group)
{
	struct profile *profile = ui->profile;

	profile->group = group;
	profile->pane.sort = (struct sort){ 0 };
	profile->pane.hidden = 0;
	flame_view_free(&profile->flame);
	profile->next_tick = clock_now() + MIN(FIRST_TICK_NS, ui->settings->interval_ns);
	profile_show_tab(ui, (int)profile->tab < profile_tabs(profile) ? (int)profile->tab : TAB_CALLEES);
}

static int attach(struct ui *ui, const struct scope *target, const struct selection *selection, struct error *error)
{
	int status = monitor_open_profile(ui->monitor, target, selection, error);

	if (status == 0) {
		ui->profile = mem_alloc(1, sizeof(*ui->profile));
		ui->profile->profiler = monitor_profiler(ui->monitor);
		ui->settings->profile = true;
	}
	return status;
}

/* Of a wait, it is the stack that tells the story. */
static void show_first(struct ui *ui)
{
	ui->profile->tab = profiler_is_off_cpu(ui->profile->profiler) ? TAB_FLAME : TAB_CALLEES;
	profile_show_group(ui, profile_group_after(ui->profile, -1));
}

int profile_open(struct ui *ui, const struct scope *target, const struct selection *selection, struct error *error)
{
	int status = attach(ui, target, selection, error);

	if (status < 0)
		return status;
	ui->profile->target = scope_copy(target);
	ui->profile->selection = selection_copy(selection);
	show_first(ui);
	return 0;
}

static void drop_reports(struct profile *profile)
{
	flame_free(&profile->flame.flame);
	pane_load(&profile->pane, NULL);
	pane_load(&profile->source.pane, NULL);
}

/* That of the marked range, of the whole file, or of the interval on show. */
static void load_recorded(struct ui *ui)
{
	struct profile *profile = ui->profile;
	bool is_range = ui->range.sum || profile->is_of_all_time;
	struct time_range time = ui->range.sum ? ui->range.time
	                         : is_range    ? (struct time_range){ 0, UINT64_MAX }
	                                       : (struct time_range){ ui->shown->time_ns, 0 };

	if (memcmp(&time, &profile->loaded_time, sizeof(time)) == 0)
		return;
	drop_reports(profile);
	profile->loaded_time = time;
	profile->loaded = monitor_load_profile(ui->monitor, is_range ? &time : NULL, profile->row, profile->within);
	if (profile->loaded == -EAGAIN)
		ui_say(ui, "Several profiles were taken in this time. This is the last: go to another's intervals to "
		           "see that.");
	if (!profiler_layout(profile->profiler))
		return;
	profiler_advise(profile->profiler);
	if (profile->group >= n_groups(profile) || !profiler_has_group(profile->profiler, profile->group) ||
	    (int)profile->tab >= profile_tabs(profile))
		show_first(ui);
}

int profile_open_recorded(struct ui *ui, struct row_key row, char *title, bool of_all_time, struct error *error)
{
	attach(ui, NULL, NULL, error);
	ui->profile->row = row;
	ui->profile->within = ui->counts.report->within;
	ui->profile->title = title;
	ui->profile->is_of_all_time = of_all_time;
	ui->profile->loaded_time.from_ns = UINT64_MAX;
	load_recorded(ui);

	bool has_any = ui->profile->loaded != -ENOENT, wants_off_cpu = ui->settings->off_cpu;

	if (has_any && (!wants_off_cpu || profiler_is_off_cpu(ui->profile->profiler))) {
		show_first(ui);
		return 0;
	}
	profile_close(ui, true);
	return error_set(error, ENOENT, "%s has no %sprofile: record with --profile%s --record FILE",
	                 of_all_time     ? "the recording"
	                 : ui->range.sum ? "this range"
	                                 : "this interval",
	                 wants_off_cpu ? "off-CPU " : "", wants_off_cpu ? " --off-cpu" : "");
}

void profile_close(struct ui *ui, bool resume)
{
	struct profile *profile = ui->profile;

	flame_view_free(&profile->flame);
	source_view_close(&profile->source);
	pane_free(&profile->pane);
	branch_report_free(&profile->branches);
	vec_free(&profile->expanded);
	scope_free(&profile->target);
	selection_free(&profile->selection);
	free(profile->title);
	free(profile);
	ui->profile = NULL;
	ui->settings->profile = ui->settings->off_cpu = false;
	monitor_close_profile(ui->monitor, resume);
}

uint64_t profile_deadline(const struct ui *ui)
{
	return ui->profile->paused || monitor_frames_have_profile(ui->monitor) ? WAIT_FOREVER : ui->profile->next_tick;
}

bool profile_poll(struct ui *ui, bool has_new_frame)
{
	static const enum ageing ageings[UNIT_COUNT] = {
		[UNIT_RATE] = AGEING_FADE, [UNIT_INTERVAL] = AGEING_DROP, [UNIT_CUMULATIVE] = AGEING_KEEP
	};
	struct profile *profile = ui->profile;
	uint64_t now = clock_now();

	if (ui->settings->replay || profile->paused || (now < profile_deadline(ui) && !has_new_frame))
		return false;
	profiler_tick(profile->profiler, ageings[ui->config.unit]);
	profiler_advise(profile->profiler);
	profile->next_tick = now + ui->settings->interval_ns;
	profile->ticks++;
	return true;
}

static void load(struct profile *profile)
{
	struct tree_query query = { .direction = profile->tab == TAB_CALLERS ? TREE_CALLERS : TREE_CALLEES,
		                    .expanded = profile->expanded.at,
		                    .n_expanded = profile->expanded.n };

	for (int i = 0; i < profiler_layout(profile->profiler)->groups.at[profile->group].n_members; i++)
		profile->estimates[i] = profiler_is_estimate(profile->profiler, profile->group, i);
	if (profile->source.function) {
		source_view_load(profile);
		return;
	}
	query = profile->tab == TAB_FLAME ? flame_query(profile) : query;
	flame_free(&profile->flame.flame);
	pane_load(&profile->pane, profiler_report(profile->profiler, profile->group, &query));
	branch_report_free(&profile->branches);
	profile->branches = profile->tab == TAB_BRANCHES
	                            ? profiler_branches(profile->profiler, profile->group, BRANCHES_SHOWN)
	                            : (struct branch_report){ 0 };
}

void profile_redo(struct ui *ui, enum redo redo)
{
	struct profile *profile = ui->profile;

	if (redo >= REDO_REPORT && ui->settings->replay)
		load_recorded(ui);
	if (redo >= REDO_REPORT)
		load(profile);

	struct pane *pane = ui_pane(ui);

	if (redo < REDO_TABLE || !pane->report)
		return;

	struct table_options options = ui_table_options(ui, pane->report->layout);
	int leader = profiler_leader(profile->profiler, profile->group);

	options.format.totals = true;
	options.format.shares = !ui->config.raw;
	options.format.estimates = profile->estimates;
	options.is_listing = profile->source.function;
	options.tree = !options.is_listing && profile->tab != TAB_FLAME;
	options.sort = pane->sort;
	if (options.sort.column.kind == COLUMN_NONE && leader > 0)
		options.sort.column = (struct column_id){ COLUMN_MEMBER, leader, TYPE_ALL };
	if (profile_shows(ui, TAB_FLAME))
		flame_arrange(ui, options);
	else
		pane_arrange(pane, options);
}

int profile_tabs(const struct profile *profile)
{
	return profiler_has_branches(profile->profiler, profile->group) ? TAB_BRANCHES + 1 : TAB_BRANCHES;
}

enum redo profile_show_tab(struct ui *ui, int tab)
{
	struct profile *profile = ui->profile;

	if ((tab == TAB_FLAME) != (profile->tab == TAB_FLAME)) {
		pane_rewind(&profile->pane);
		profile->pane.hidden = 0;
	}
	source_view_close(&profile->source);
	profile->tab = (enum profile_tab)tab;
	profile->expanded.n = 0;
	profile->branches_top = 0;
	return REDO_REPORT;
}
