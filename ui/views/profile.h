/* The profile screen: live, where the profiler mostly has the counters to itself, or from a recording. */
#pragma once

#include "profile/profiler.h"
#include "table/flame.h"
#include "ui/state.h"

enum profile_tab {
	TAB_CALLEES,
	TAB_CALLERS,
	TAB_FLAME,
	TAB_BRANCHES,
};

struct source_file {
	char *path;
	strings lines;    /* none if it cannot be read */
	uint64_t changed; /* in seconds from the epoch */
};

/* One function's source, in front of the tab that it was opened from. */
struct source_view {
	uint64_t function; /* 0 while it is closed */
	char *name;
	struct pane pane;
	VEC(struct source_file) files;
};

struct flame_view {
	struct flame flame;
	ids zooms;               /* the last is in force */
	int member;              /* that gives the widths, plus one; 0: the leader */
	char *metric;            /* that gives the colours; or NULL */
	struct column_id chosen; /* the later of those two */
	int top;                 /* the first level in sight */
};

struct profile {
	struct profiler *profiler; /* the monitor's */
	struct pane pane;
	int group;
	enum profile_tab tab;
	ids expanded;
	bool estimates[GROUP_MEMBERS_MAX];
	struct branch_report branches;
	size_t branches_top;
	struct source_view source;
	struct flame_view flame;

	/* Live: */
	struct scope target;
	struct selection selection;
	uint64_t next_tick, ticks;
	bool paused;

	/* In a replay: */
	struct row_key row, within;
	char *title; /* of that row; NULL for the total */
	bool is_of_all_time;
	struct time_range loaded_time;
	int loaded; /* what monitor_load_profile said of it */
};

static inline bool profile_shows(const struct ui *ui, enum profile_tab tab)
{
	return ui->profile && ui->profile->tab == tab && !ui->profile->source.function;
}

int profile_open(struct ui *ui, const struct scope *target, const struct selection *selection, struct error *error);
/* Takes over the title. */
int profile_open_recorded(struct ui *ui, struct row_key row, char *title, bool of_all_time, struct error *error);
/* The monitor has its counters back only if `resume` is set. */
void profile_close(struct ui *ui, bool resume);
/* When profile_poll is next due. */
uint64_t profile_deadline(const struct ui *ui);
/* Ends a live interval if that is due, and says so. */
bool profile_poll(struct ui *ui, bool has_new_frame);
void profile_redo(struct ui *ui, enum redo redo);
/* The next that is sampled, round to this one again. */
int profile_group_after(const struct profile *profile, int group);
void profile_show_group(struct ui *ui, int group);
int profile_tabs(const struct profile *profile);
enum redo profile_show_tab(struct ui *ui, int tab);

/* profile_draw.c */
/* Which member samples, and what that makes of the others. */
void profile_leader_line(const struct ui *ui, struct line *line);
void profile_draw_branches(struct ui *ui, int y, int end);

/* source.c */
void source_view_load(struct profile *profile);
void source_view_close(struct source_view *view);

/* flame.c */
struct tree_query flame_query(const struct profile *profile);
/* In place of pane_arrange. */
void flame_arrange(struct ui *ui, struct table_options options);
/* Whether a column can give the widths or the colours; and makes it do so. */
bool flame_can_take(const struct report *report, struct column_id column);
void flame_take(struct ui *ui, struct column_id column);
enum redo flame_move(struct ui *ui, enum motion motion);
enum redo flame_move_sideways(struct ui *ui, int step);
enum redo flame_zoom(struct ui *ui);
enum redo flame_unzoom(struct ui *ui);
/* The widest box whose name has the pane's filter in it. */
void flame_select_match(struct ui *ui);
void flame_draw(struct ui *ui, int y, int end);
void flame_view_free(struct flame_view *view);
