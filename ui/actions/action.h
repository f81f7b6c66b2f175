/* All that a key can do. This one table gives keymaps their names, help its text, and the manual its check. */
#pragma once

#include <stddef.h>

struct ui;

/* What must be worked out again before the screen is drawn. Each includes those before it. */
enum redo {
	REDO_DRAW,
	REDO_TABLE,
	REDO_REPORT,
};

/* Where an action applies. */
enum action_flag {
	ON_COUNTS = 1,
	ON_PROFILE = 2,
	ON_TOPDOWN = 4,
	ON_BOTH = ON_COUNTS | ON_PROFILE,
	ON_ALL = ON_BOTH | ON_TOPDOWN,
	LIVE_ONLY = 8,    /* not in a replay */
	NEEDS_TABLE = 16, /* not before the first interval */
	ON_RECORDED_PROFILE = 32,
	ON_TIME = ON_COUNTS | ON_TOPDOWN | ON_RECORDED_PROFILE,
	FILE_ONLY = 64, /* in the replay of a file, and not of a stream */
};

typedef enum redo action_run(struct ui *ui, int argument);

struct action {
	const char *name; /* NULL for a heading in help */
	const char *help;
	action_run *run;
	int argument;
	unsigned flags;
};

/* Ends with a NULL help. */
extern const struct action actions[];

/* Case is ignored. */
const struct action *action_find(const char *name);
/* Runs it, or says why it does not apply here. */
enum redo action_perform(struct ui *ui, const struct action *action);

/* The argument of move_cursor, which menus and pages follow too. */
enum motion {
	MOTION_UP,
	MOTION_DOWN,
	MOTION_PAGE_UP,
	MOTION_PAGE_DOWN,
	MOTION_FIRST,
	MOTION_LAST,
};

/* A position among `count` after a motion. */
size_t motion_apply(enum motion motion, size_t position, size_t count, int page);

/* navigate.c */
action_run move_cursor, move_sideways, open_row, go_back, show_view, next_view, next_rollup, toggle_heat_map,
	toggle_details, toggle_branch, quit_program;
/* arrange.c */
action_run choose_sort, step_sort, reverse_sort, edit_filter, toggle_tree, toggle_fold, toggle_inner_ids, toggle_split,
	toggle_stack, next_type, next_unit, toggle_raw, toggle_kernel_threads, choose_columns, toggle_banner,
	toggle_theme, redraw_screen;
/* timing.c */
action_run toggle_pause, step_time, seek_time, change_speed, step_interval, edit_interval;
/* incident.c */
action_run seek_peak, mark_range, save_range;
/* edit.c */
action_run pick_events, add_events, add_formula, remove_group, pick_preset, toggle_waits;
/* pages.c */
action_run show_help, show_notices, show_command_line;
/* profiling.c */
action_run toggle_profile, toggle_off_cpu, toggle_flame, pick_leader, next_group;
/* source.c */
action_run toggle_source;
/* topdown.c */
action_run toggle_topdown;
