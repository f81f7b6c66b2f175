#include "ui/state.h"

#include <strings.h>

#define ROWS (ON_BOTH | NEEDS_TABLE)
#define ALL_ROWS (ON_ALL | NEEDS_TABLE)
#define COUNT_ROWS (ON_COUNTS | NEEDS_TABLE)
#define IN_FILE (ON_TIME | NEEDS_TABLE | FILE_ONLY)
#define EDITS (ON_COUNTS | LIVE_ONLY)

const struct action actions[] = {
	{ .help = "Moving" },
	{ "up", "Select the row above", move_cursor, MOTION_UP, ALL_ROWS },
	{ "down", "Select the row below", move_cursor, MOTION_DOWN, ALL_ROWS },
	{ "page-up", "Go up a page, in the details if they are cut off", move_cursor, MOTION_PAGE_UP, ALL_ROWS },
	{ "page-down", "Go down a page, in the details if they are cut off", move_cursor, MOTION_PAGE_DOWN, ALL_ROWS },
	{ "first", "Select the total row", move_cursor, MOTION_FIRST, ALL_ROWS },
	{ "last", "Select the last row", move_cursor, MOTION_LAST, ALL_ROWS },
	{ "left", "Scroll the columns left", move_sideways, -1, ALL_ROWS },
	{ "right", "Scroll the columns right", move_sideways, 1, ALL_ROWS },
	{ "open", "Go down to a row's threads, tasks or source; else details", open_row, 0, ALL_ROWS },
	{ "back", "Close the details, clear the filter, or go back up", go_back, 0, ON_ALL },
	{ "details", "Show or hide the selected row's details", toggle_details, 0, ROWS },

	{ .help = "Views" },
	{ "next-view", "Go to the next tab", next_view, 1, ON_BOTH },
	{ "previous-view", "Go to the tab before", next_view, -1, ON_BOTH },
	{ "view-process", "Show processes", show_view, VIEW_PROCESS, ON_COUNTS },
	{ "view-thread", "Show threads", show_view, VIEW_THREAD, ON_COUNTS },
	{ "view-cpu", "Show CPUs", show_view, VIEW_CPU, ON_COUNTS },
	{ "view-cgroup", "Show cgroups", show_view, VIEW_CGROUP, ON_COUNTS },
	{ "next-rollup", "Add CPUs up by core, last-level cache, node or socket", next_rollup, 0, ON_COUNTS },
	{ "heat-map", "Show CPUs as a heat map; the sort keys choose its column", toggle_heat_map, 0, ON_COUNTS },
	{ "top-down", "Show the selected row's top-down tree, or leave it", toggle_topdown, 0,
	  COUNT_ROWS | ON_TOPDOWN },

	{ .help = "Rows" },
	{ "sort", "Choose the column to sort by", choose_sort, 0, ROWS },
	{ "sort-next", "Sort by the next column", step_sort, 1, ROWS },
	{ "sort-previous", "Sort by the column before", step_sort, -1, ROWS },
	{ "reverse-sort", "Reverse the order", reverse_sort, 0, ROWS },
	{ "filter", "Keep the rows with some text in a name, id, path, user or command", edit_filter, 0, ON_BOTH },
	{ "toggle-tree", "Show tasks or cgroups as a tree, or as a list", toggle_tree, 0, ON_COUNTS },
	{ "toggle-branch", "Hide or show what is below a row of a tree", toggle_branch, 0, ALL_ROWS },
	{ "toggle-fold", "Make one row of tasks whose names differ only in digits", toggle_fold, 0, ON_COUNTS },
	{ "toggle-kernel-threads", "Show or hide kernel threads that did next to nothing", toggle_kernel_threads, 0,
	  ON_COUNTS },
	{ "toggle-inner-ids", "Show ids as a task's own PID namespace has them", toggle_inner_ids, 0, ON_COUNTS },

	{ .help = "Numbers" },
	{ "columns", "Choose the columns", choose_columns, 0, COUNT_ROWS },
	{ "toggle-split", "Show core types apart, or merged", toggle_split, 0, ALL_ROWS },
	{ "toggle-stack", "Give each core type a line of its own", toggle_stack, 0, ROWS },
	{ "next-type", "Show one core type alone, each in turn", next_type, 0, ALL_ROWS },
	{ "next-unit", "Show rates, the interval's counts, or cumulative ones", next_unit, 0, ON_ALL },
	{ "toggle-raw", "Show raw counts, in place of scaled ones or shares", toggle_raw, 0, ON_BOTH },

	{ .help = "What is counted" },
	{ "events", "Search the events, and add a group", pick_events, 0, EDITS },
	{ "add-events", "Add groups, typed as for -e", add_events, 0, EDITS },
	{ "add-formula", "Add a formula, typed as for -M", add_formula, 0, ON_COUNTS },
	{ "remove", "Remove a group or a formula", remove_group, 0, ON_COUNTS },
	{ "presets", "Switch to a preset", pick_preset, 0, EDITS },
	{ "toggle-waits", "Count why threads wait, or stop doing so", toggle_waits, 0, EDITS },
	{ "command-line", "Show the command line that gives this set-up", show_command_line, 0, ON_ALL },

	{ .help = "Time" },
	{ "pause", "Hold the screen, or go on; counting never stops", toggle_pause, 0, ON_ALL },
	{ "step-back", "Show the interval before", step_time, -1, ON_TIME },
	{ "step-forward", "Show the interval after", step_time, 1, ON_TIME },
	{ "jump-back", "Go back ten intervals", step_time, -10, ON_TIME },
	{ "jump-forward", "Go forward ten intervals", step_time, 10, ON_TIME },
	{ "seek", "Go to a time", seek_time, 0, ON_TIME | NEEDS_TABLE },
	{ "next-peak", "Go to the next peak of a recording's timeline", seek_peak, 1, IN_FILE },
	{ "previous-peak", "Go to the peak before", seek_peak, -1, IN_FILE },
	{ "mark-range", "Start a range; end it and show its totals; drop it", mark_range, 0, IN_FILE },
	{ "save-range", "Save the range as a recording of its own", save_range, 0, IN_FILE },
	{ "slower", "Halve the speed of a replay", change_speed, -1, ON_TIME },
	{ "faster", "Double the speed of a replay", change_speed, 1, ON_TIME },
	{ "shorter-interval", "Shorten the interval", step_interval, -1, ON_ALL | LIVE_ONLY },
	{ "longer-interval", "Lengthen the interval", step_interval, 1, ON_ALL | LIVE_ONLY },
	{ "set-interval", "Type the interval", edit_interval, 0, ON_ALL | LIVE_ONLY },

	{ .help = "Profile" },
	{ "profile", "Profile the selected row, or leave the profile", toggle_profile, 0, ON_ALL },
	{ "off-cpu", "Show the stacks in which the selected row is blocked", toggle_off_cpu, 0, ON_ALL },
	{ "annotate", "Show the selected function's source, or leave it", toggle_source, 0, ON_PROFILE | NEEDS_TABLE },
	{ "flame-graph", "Show the flame graph; the sort keys choose width and colour", toggle_flame, 0, ON_PROFILE },
	{ "leader", "Choose the member that samples", pick_leader, 0, ON_PROFILE | LIVE_ONLY },
	{ "next-group", "Show the profile of the next group", next_group, 0, ON_PROFILE },

	{ .help = "General" },
	{ "help", "Show keys and marks", show_help, 0, ON_ALL },
	{ "notices", "Show all notices", show_notices, 0, ON_ALL },
	{ "toggle-banner", "Hide or show the banner of problems", toggle_banner, 0, ON_ALL },
	{ "toggle-theme", "Use the colours for a light terminal, or a dark one", toggle_theme, 0, ON_ALL },
	{ "redraw", "Draw the whole screen again", redraw_screen, 0, ON_ALL },
	{ "quit", "Quit", quit_program, 0, ON_ALL },
	{ 0 },
};

const struct action *action_find(const char *name)
{
	for (const struct action *action = actions; action->help; action++)
		if (action->name && strcasecmp(action->name, name) == 0)
			return action;
	return NULL;
}

enum redo action_perform(struct ui *ui, const struct action *action)
{
	if (!ui->profile && ui->topdown && !(action->flags & ON_TOPDOWN) && (action->flags & ON_COUNTS))
		return ui_say(ui, "'%s' works outside the top-down tree.", action->name);
	if (!(action->flags & (!ui->profile           ? ON_COUNTS
	                       : ui->settings->replay ? ON_PROFILE | ON_RECORDED_PROFILE
	                                              : ON_PROFILE)))
		return ui_say(ui, "'%s' works %s a profile.", action->name, ui->profile ? "outside" : "in");
	if (action->flags & LIVE_ONLY && ui->settings->replay)
		return ui_say(ui, "'%s' needs live counters, and this is a replay.", action->name);
	if (action->flags & LIVE_ONLY && ui->ended && !ui->profile)
		return ui_say(ui, "'%s' needs live counters, and the command has ended.", action->name);
	if (action->flags & FILE_ONLY && !monitor_position(ui->monitor).is_file)
		return ui_say(ui, "'%s' works in the replay of a file.", action->name);
	if (action->flags & NEEDS_TABLE && !ui_pane(ui)->report)
		return REDO_DRAW;
	return action->run(ui, action->argument);
}

size_t motion_apply(enum motion motion, size_t position, size_t count, int page)
{
	size_t last = MAX(count, 1) - 1;
	size_t step = motion == MOTION_UP || motion == MOTION_DOWN ? 1 : (size_t)MAX(page, 1);

	if (motion == MOTION_FIRST || motion == MOTION_LAST)
		return motion == MOTION_FIRST ? 0 : last;
	if (motion == MOTION_UP || motion == MOTION_PAGE_UP)
		return MIN(position - MIN(position, step), last);
	return MIN(position + step, last);
}
