/* The profile screen. While it is open the profiler has the counters, and the monitor has none. */
#pragma once

#include "profile/profiler.h"
#include "ui/state.h"

enum profile_tab {
	TAB_CALLEES,
	TAB_CALLERS,
	TAB_BRANCHES,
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
	uint64_t next_tick, ticks;
	bool paused;
};

int profile_open(struct ui *ui, const struct scope *target, const struct selection *selection, struct error *error);
/* The monitor has its counters back only if `resume` is set. */
void profile_close(struct ui *ui, bool resume);
/* When profile_poll is next due. */
uint64_t profile_deadline(const struct profile *profile);
/* Ends an interval if that is due, and says so. */
bool profile_poll(struct ui *ui);
void profile_redo(struct ui *ui, enum redo redo);
int profile_tabs(const struct profile *profile);
enum redo profile_show_tab(struct ui *ui, int tab);

/* profile_draw.c */
/* Which member samples, and what that makes of the others. */
void profile_leader_line(const struct ui *ui, struct line *line);
void profile_draw_branches(struct ui *ui, int y, int end);
