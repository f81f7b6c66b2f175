/* All that a key can do. This one list gives keymaps their names, help its text, and the manual its check. */
#pragma once

/* An action's fields are those of struct action. Its function is declared by being named here. */
// clang-format off
#define ACTION_LIST(HEADING, ACTION) \
	HEADING("Moving") \
	ACTION("up", move_cursor, MOTION_UP, FOR_ANY, NEEDS_TABLE, "Select the row above") \
	ACTION("down", move_cursor, MOTION_DOWN, FOR_ANY, NEEDS_TABLE, "Select the row below") \
	ACTION("page-up", move_cursor, MOTION_PAGE_UP, FOR_ANY, NEEDS_TABLE, \
	       "Go up a page, in the details if they are cut off") \
	ACTION("page-down", move_cursor, MOTION_PAGE_DOWN, FOR_ANY, NEEDS_TABLE, \
	       "Go down a page, in the details if they are cut off") \
	ACTION("first", move_cursor, MOTION_FIRST, FOR_ANY, NEEDS_TABLE, "Select the total row") \
	ACTION("last", move_cursor, MOTION_LAST, FOR_ANY, NEEDS_TABLE, "Select the last row") \
	ACTION("left", move_sideways, -1, FOR_ANY, NEEDS_TABLE, "Scroll the columns left") \
	ACTION("right", move_sideways, 1, FOR_ANY, NEEDS_TABLE, "Scroll the columns right") \
	ACTION("open", open_row, 0, FOR_RUNS, NEEDS_TABLE, \
	       "Go down to a row's threads, tasks or source; else details") \
	ACTION("back", go_back, 0, FOR_RUNS, 0, "Close the details, clear the filter, or go back up") \
	ACTION("details", toggle_details, 0, FOR_TABLES, NEEDS_TABLE, "Show or hide the selected row's details") \
	HEADING("Views") \
	ACTION("next-view", next_view, 1, FOR_TABLES, 0, "Go to the next tab") \
	ACTION("previous-view", next_view, -1, FOR_TABLES, 0, "Go to the tab before") \
	ACTION("view-process", show_view, VIEW_PROCESS, FOR_COUNTS, 0, "Show processes") \
	ACTION("view-thread", show_view, VIEW_THREAD, FOR_COUNTS, 0, "Show threads") \
	ACTION("view-cpu", show_view, VIEW_CPU, FOR_COUNTS, 0, "Show CPUs") \
	ACTION("view-cgroup", show_view, VIEW_CGROUP, FOR_COUNTS, 0, "Show cgroups") \
	ACTION("next-rollup", next_rollup, 0, FOR_COUNTS, 0, "Add CPUs up by core, last-level cache, node or socket") \
	ACTION("heat-map", toggle_heat_map, 0, FOR_COUNTS, 0, \
	       "Show CPUs as a heat map; the sort keys choose its column") \
	ACTION("top-down", toggle_topdown, 0, FOR_COUNTS, NEEDS_TABLE, \
	       "Show the selected row's top-down tree, or leave it") \
	ACTION("findings", show_findings, 0, FOR_COUNTS, NEEDS_TABLE, "List the findings, or leave them") \
	HEADING("Rows") \
	ACTION("sort", choose_sort, 0, FOR_TABLES, NEEDS_TABLE, "Choose the column to sort by") \
	ACTION("sort-next", step_sort, 1, FOR_TABLES, NEEDS_TABLE, "Sort by the next column") \
	ACTION("sort-previous", step_sort, -1, FOR_TABLES, NEEDS_TABLE, "Sort by the column before") \
	ACTION("reverse-sort", reverse_sort, 0, FOR_TABLES, NEEDS_TABLE, "Reverse the order") \
	ACTION("filter", edit_filter, 0, FOR_TABLES, 0, \
	       "Keep the rows with some text in a name, id, path, user or command") \
	ACTION("toggle-tree", toggle_tree, 0, FOR_COUNTS, 0, "Show tasks or cgroups as a tree, or as a list") \
	ACTION("toggle-branch", toggle_branch, 0, FOR_RUNS, NEEDS_TABLE, "Hide or show what is below a row of a tree") \
	ACTION("toggle-fold", toggle_fold, 0, FOR_COUNTS, 0, \
	       "Make one row of tasks whose names differ only in digits") \
	ACTION("toggle-kernel-threads", toggle_kernel_threads, 0, FOR_COUNTS, 0, \
	       "Show or hide kernel threads that did next to nothing") \
	ACTION("toggle-sleepers", toggle_sleepers, 0, FOR_RUNS, 0, \
	       "Count threads that slept all the time in totals, or leave them out") \
	ACTION("toggle-inner-ids", toggle_inner_ids, 0, FOR_COUNTS, 0, \
	       "Show ids as a task's own PID namespace has them") \
	HEADING("Numbers") \
	ACTION("columns", choose_columns, 0, FOR_COUNTS, NEEDS_TABLE, "Choose the columns") \
	ACTION("toggle-split", toggle_split, 0, FOR_RUNS, NEEDS_TABLE, "Show core types apart, or merged") \
	ACTION("toggle-stack", toggle_stack, 0, FOR_TABLES, NEEDS_TABLE, "Give each core type a line of its own") \
	ACTION("next-type", next_type, 0, FOR_RUNS, NEEDS_TABLE, "Show one core type alone, each in turn") \
	ACTION("next-unit", next_unit, 0, FOR_RUNS, 0, "Show rates, the interval's counts, or cumulative ones") \
	ACTION("toggle-raw", toggle_raw, 0, FOR_TABLES, 0, "Show raw counts, in place of scaled ones or shares") \
	HEADING("What is counted") \
	ACTION("events", pick_events, 0, FOR_COUNTS, LIVE_ONLY, "Search the events, and add a group") \
	ACTION("add-events", add_events, 0, FOR_COUNTS, LIVE_ONLY, "Add groups, typed as for -e") \
	ACTION("add-formula", add_formula, 0, FOR_COUNTS, 0, "Add a formula, typed as for -M") \
	ACTION("remove", remove_group, 0, FOR_COUNTS, 0, "Remove a group or a formula") \
	ACTION("presets", pick_preset, 0, FOR_COUNTS, LIVE_ONLY, "Switch to a preset") \
	ACTION("toggle-waits", toggle_waits, 0, FOR_COUNTS, LIVE_ONLY, "Count why threads wait, or stop doing so") \
	ACTION("command-line", show_command_line, 0, FOR_RUNS, 0, "Show the command line that gives this set-up") \
	HEADING("The selected process or thread") \
	ACTION("move", move_task, 0, FOR_COUNTS, NEEDS_TABLE | LIVE_ONLY, "Move it to a core type, or to chosen CPUs") \
	ACTION("renice", renice_task, 0, FOR_COUNTS, NEEDS_TABLE | LIVE_ONLY, "Type its nice value") \
	ACTION("raise-priority", renice_task, -1, FOR_COUNTS, NEEDS_TABLE | LIVE_ONLY, "Take 1 off its nice value") \
	ACTION("lower-priority", renice_task, 1, FOR_COUNTS, NEEDS_TABLE | LIVE_ONLY, "Add 1 to its nice value") \
	ACTION("signal", signal_task, 0, FOR_COUNTS, NEEDS_TABLE | LIVE_ONLY, "Send it a signal") \
	ACTION("undo", undo_change, 0, FOR_COUNTS, NEEDS_TABLE | LIVE_ONLY, "Undo the last move or renice") \
	HEADING("Time") \
	ACTION("pause", toggle_pause, 0, FOR_RUNS, 0, "Hold the screen, or go on; counting never stops") \
	ACTION("step-back", step_time, -1, FOR_TIME, 0, "Show the interval before") \
	ACTION("step-forward", step_time, 1, FOR_TIME, 0, "Show the interval after") \
	ACTION("jump-back", step_time, -10, FOR_TIME, 0, "Go back ten intervals") \
	ACTION("jump-forward", step_time, 10, FOR_TIME, 0, "Go forward ten intervals") \
	ACTION("seek", seek_time, 0, FOR_TIME, NEEDS_TABLE, "Go to a time") \
	ACTION("next-peak", seek_peak, 1, FOR_TIME, NEEDS_TABLE | FILE_ONLY, \
	       "Go to the next peak of a recording's timeline") \
	ACTION("previous-peak", seek_peak, -1, FOR_TIME, NEEDS_TABLE | FILE_ONLY, "Go to the peak before") \
	ACTION("zoom-in", zoom_timeline, 1, FOR_TIME, NEEDS_TABLE | FILE_ONLY, "Show a quarter as much on the timeline") \
	ACTION("zoom-out", zoom_timeline, 0, FOR_TIME, NEEDS_TABLE | FILE_ONLY, "Show four times as much on it") \
	ACTION("timeline-findings", toggle_timeline_findings, 0, FOR_TIME, NEEDS_TABLE | FILE_ONLY, \
	       "Show when there were findings on it, or the sorted column") \
	ACTION("mark-range", mark_range, 0, FOR_TIME, NEEDS_TABLE | FILE_ONLY, \
	       "Start a range; end it and show its totals; drop it") \
	ACTION("save-range", save_range, 0, FOR_TIME, NEEDS_TABLE | FILE_ONLY, \
	       "Save the range as a recording of its own") \
	ACTION("slower", change_speed, -1, FOR_TIME, 0, "Halve the speed of a replay") \
	ACTION("faster", change_speed, 1, FOR_TIME, 0, "Double the speed of a replay") \
	ACTION("shorter-interval", step_interval, -1, FOR_RUNS, LIVE_ONLY, "Shorten the interval") \
	ACTION("longer-interval", step_interval, 1, FOR_RUNS, LIVE_ONLY, "Lengthen the interval") \
	ACTION("set-interval", edit_interval, 0, FOR_RUNS, LIVE_ONLY, "Type the interval") \
	HEADING("Profile") \
	ACTION("profile", toggle_profile, 0, FOR_RUNS, 0, "Profile the selected row, or leave the profile") \
	ACTION("off-cpu", toggle_off_cpu, 0, FOR_RUNS, 0, "Show the stacks in which the selected row is blocked") \
	ACTION("toggle-wakers", toggle_wakers, 0, FOR_PROFILES, LIVE_ONLY, \
	       "Put the stack that ends each wait on top of the one that waits") \
	ACTION("annotate", toggle_source, 0, FOR_PROFILES, NEEDS_TABLE, \
	       "Show the selected function's source, or leave it") \
	ACTION("flame-graph", toggle_flame, 0, FOR_PROFILES, 0, \
	       "Show the flame graph; the sort keys choose width and colour") \
	ACTION("leader", pick_leader, 0, FOR_PROFILES, LIVE_ONLY, "Choose the member that samples") \
	ACTION("next-group", next_group, 0, FOR_PROFILES, 0, "Show the profile of the next group") \
	HEADING("General") \
	ACTION("help", show_help, 0, FOR_ANY, 0, "Show keys, columns and marks") \
	ACTION("notices", show_notices, 0, FOR_ANY, 0, "Show all notices") \
	ACTION("toggle-banner", toggle_banner, 0, FOR_RUNS, 0, "Hide or show the banner of problems") \
	ACTION("toggle-theme", toggle_theme, 0, FOR_ANY, 0, "Use the colours for a light terminal, or a dark one") \
	ACTION("redraw", redraw_screen, 0, FOR_ANY, 0, "Draw the whole screen again") \
	ACTION("quit", quit_program, 0, FOR_ANY, 0, "Quit")
// clang-format on
