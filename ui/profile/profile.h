/* The screens of a profile, which share one state: its functions, its flame graph, its branches, and source. */
#pragma once

#include "profile/profiler.h"
#include "table/flame.h"
#include "ui/views/bars.h"
#include "ui/views/table_view.h"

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
	uint64_t function;
	char *name;
	struct pane pane;
	VEC(struct source_file) files;
};

struct flame_view {
	struct flame flame;
	ids zooms;                     /* the last is in force */
	int member;                    /* that gives the widths, plus one; 0: the leader */
	char *metric;                  /* that gives the colours; or NULL */
	struct column_id chosen;       /* the later of those two */
	struct flame_reference before; /* in a diff */
	int top;                       /* the first level in sight */
};

/* Where the costs come from: a live profiler, which mostly has the counters to itself, or a recording. */
struct profile_feed {
	/* Before the reports are made anew. May be NULL. */
	void (*load)(struct ui *ui, struct profile *profile);
	/* For the title: how the costs stand in time, before the scope and after it. The second may be NULL. */
	void (*add_position)(const struct ui *ui, phrases *list);
	void (*add_pace)(const struct ui *ui, phrases *list);
	action_run *pause, *next_unit;
};

struct profile {
	const struct profile_feed *feed;
	struct profiler *profiler; /* the monitor's */
	char *title;               /* of the row that it is of; NULL: its scope says */
	const char *excuse;        /* for having no rows; or NULL */
	int group;
	bool estimates[GROUP_MEMBERS_MAX];

	enum profile_tab tab;
	struct pane pane;
	ids expanded;
	struct branch_report branches;
	size_t branches_top;
	struct flame_view flame;
	struct source_view source;

	struct {
		struct scope target;
		struct selection selection;
		uint64_t last_tick, ticks; /* the first on the monotonic clock */
		bool is_first_tick, paused;
	} live;
	struct {
		struct row_key row, within;
		struct time_range time;
	} recorded;
	const struct diff *diff; /* whose second profile it is; or NULL */
};

extern const struct screen_ops functions_screen, flame_screen, branches_screen, source_screen;

/* With one of those on top. */
static inline struct profile *profile_of(const struct ui *ui)
{
	return ui_screen(ui)->state;
}

/* live.c */
int profile_open_live(struct ui *ui, const struct profile_target *target, struct error *error);
uint64_t profile_deadline(const struct ui *ui);
bool profile_poll(struct ui *ui, bool has_new_costs);

/* recorded.c. Takes over the title. */
int profile_open_recorded(struct ui *ui, const struct profile_kind *kind, struct row_key row, char *title,
                          struct error *error);

/* changes.c. The flame graph of a diff of profiles. */
void profile_open_changes(struct ui *ui, const struct diff *diff);

/* profile.c */
/* Once the monitor has its profiler. */
struct profile *profile_push(struct ui *ui, const struct profile_feed *feed);
/* Closes all its screens. */
void profile_leave(struct ui *ui);
void profile_close(struct ui *ui, void *state);
/* Shows the first group that is sampled, on the tab that suits the kind. */
void profile_show_first(struct ui *ui);
/* The next that is sampled, round to this one again. */
int profile_group_after(const struct profile *profile, int group);
void profile_show_group(struct ui *ui, int group);
int profile_tabs(const struct profile *profile);
enum redo profile_show_tab(struct ui *ui, int tab);
/* The first step of each tab's update with REDO_REPORT. False if it has changed the tab, and updated that. */
bool profile_view_load(struct ui *ui, struct profile *profile);
/* For a pane that has a report. */
struct table_options profile_table_options(const struct ui *ui, const struct profile *profile, const struct pane *pane);
/* Clears the filter, or else leaves the profile. */
enum redo profile_back(struct ui *ui);

/* heading.c */
void profile_title(const struct ui *ui, struct line *line);
/* Which member samples, and what that makes of the others. */
int profile_draw_heading(struct ui *ui, int y);
void profile_add_tabs(struct ui *ui, int y, struct line *line);
void profile_remarks(struct ui *ui, phrases *list);
const notices *profile_notices(const struct ui *ui);
/* The keys before a screen's own, and those after them. */
void profile_offer_first(struct ui *ui, phrases *list, const char *filter_label);
void profile_offer_last(struct ui *ui, phrases *list);
const char *profile_member_name(const struct profile *profile, int member);

/* actions.c */
/* The one that the off-cpu key changes to. */
const struct profile_kind *profile_other_kind(const struct profile *profile);
action_run profile_pause, profile_next_unit, profile_next_tab, profile_name_row, profile_quit, profile_change_kind,
	profile_do_nothing;

/* What every screen of a profile does in its own way. */
// clang-format off
#define PROFILE_OVERRIDES \
	{ toggle_pause, profile_pause }, { next_unit, profile_next_unit }, { next_view, profile_next_tab }, \
	{ toggle_details, profile_name_row }, { toggle_profile, profile_quit }, { toggle_off_cpu, profile_change_kind }
#define PROFILE_SCREEN_OPS \
	.refusal = "works outside a profile", .title = profile_title, .draw_heading = profile_draw_heading, \
	.tabs = profile_add_tabs, .notices = profile_notices, .deadline = profile_deadline, .poll = profile_poll
// clang-format on

/* flame.c */
/* NULL where there are no boxes. */
const struct flame_box *flame_selected_box(const struct profile *profile);
action_run flame_search;
void flame_view_free(struct flame_view *view);
