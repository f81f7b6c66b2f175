/* The bottom screen: tasks, CPUs or cgroups as a table, or CPUs as a heat map. */
#pragma once

#include "ui/screen.h"
#include "ui/views/history.h"

typedef VEC(struct column_id) column_ids;

/* A view that was left by going down into one of its rows. */
struct level {
	struct query query;
	struct row_key selected;
	char *filter;
	char *name; /* of that row */
	size_t top;
	const struct screen_ops *ops;
	bool is_left_sideways; /* for a task that need not be within it: one that its row waits for, or that of a
	                          finding */
};

/* The pane below the table. */
struct details {
	bool is_open;
	size_t top, n_positions;
	int page;
	struct history history;
};

struct counts {
	struct pane pane;
	struct query query;
	VEC(struct level) levels;
	struct sort other_sort; /* that of CPUs while tasks are on show, and the other way round */
	char *added;        /* the name of a member or formula just added, to be scrolled into sight when it appears */
	size_t times_place; /* among the presets, plus one, before `waits` took over from it; else 0 */
	bool cgroup_list, inner_ids, shows_sleepers;
	struct details details;
	struct column_id heat_column;
};

extern const struct screen_ops counts_screen, heat_map_screen;

/* counts_model.c */
void counts_update(struct ui *ui, const struct ui_screen *screen, enum redo redo);
const notices *counts_notices(const struct ui *ui);
void counts_free(struct ui *ui, void *state);

/* counts.c: what the heat map does as the table does. */
void counts_push(struct ui *ui);
void counts_leave_levels(struct counts *counts);
enum redo counts_move(struct ui *ui, enum motion motion);
enum redo counts_open(struct ui *ui);
enum redo counts_back(struct ui *ui);
/* With the details open: the thread that they say the selected row waits for; or NULL. */
const struct task *counts_waited_for(const struct ui *ui);
/* Selects a thread, or its process. `origin` says from where, if not from the selected row; it may be NULL. */
enum redo counts_go_to(struct ui *ui, struct task_id id, enum view view, const char *origin);
/* The same for any row, which is shown among those within another. */
enum redo counts_go_to_row(struct ui *ui, struct row_key row, struct row_key within, const char *origin);
bool counts_came_sideways(const struct counts *counts);
void counts_keys(struct ui *ui, phrases *list);
void counts_tabs(struct ui *ui, int y, struct line *line);
void counts_remarks(struct ui *ui, phrases *list);

/* What the screens of counts have in common. */
// clang-format off
#define COUNTS_SCREEN_OPS \
	.update = counts_update, .open = counts_open, .back = counts_back, .keys = counts_keys, .title = counts_title, \
	.draw_heading = counts_draw_heading, .tabs = counts_tabs, .remarks = counts_remarks, .notices = counts_notices, \
	.close = counts_free
// clang-format on

/* title.c */
void counts_title(const struct ui *ui, struct line *line);
/* meters.c */
int counts_draw_meters(struct ui *ui, int y);
/* Those, and the top finding. */
int counts_draw_heading(struct ui *ui, int y);
/* details.c: draws upwards from `end`, in at most `room` lines, and returns how many it took. */
int details_draw(struct ui *ui, int end, int room);
