/* All that the screen knows, shared by the files of this folder. */
#pragma once

#include "event/listing.h"
#include "ui/config.h"
#include "ui/dialogs/dialog.h"
#include "ui/terminal/keymap.h"
#include "ui/ui.h"
#include "ui/views/history.h"
#include "ui/views/pane.h"

/* A view that was left by going down into one of its rows. */
struct level {
	struct query query;
	struct row_key selected;
	char *filter;
	char *name; /* of that row */
	size_t top;
	bool heat_map;
};

/* A stretch of a line that does something when clicked. */
struct target {
	int y, start, end;
	const struct action *action;
	int argument; /* for `run`; or with neither that nor an action, an entry of the heat map or a node */
	action_run *run;
};

/* A stretch of a recorded file that the user has marked. */
struct marked_range {
	bool is_open;           /* it has a start, and reaches to the interval on show */
	struct time_range time; /* the first interval while it is open */
	struct frame *sum;      /* once it has an end: on show in place of an interval */
};

typedef VEC(struct column_id) choices;

struct ui {
	struct settings *settings;
	struct monitor *monitor;
	struct config config; /* its choices are the current ones */
	struct keymap keymap;
	struct terminal terminal;
	const struct glyphs *glyphs;
	bool quit;
	bool ended; /* a live run is over, and its totals or its profile are still on show */

	struct pane counts;
	struct query query;
	VEC(struct level) levels;
	struct sort other_sort; /* that of CPUs while tasks are on show, and the other way round */
	struct frame *shown;    /* the interval on show, also while the table is cumulative */
	char *added;        /* the name of a member or formula just added, to be scrolled into sight when it appears */
	size_t times_place; /* among the presets, plus one, before `waits` took over from it; else 0 */
	bool cgroup_list, inner_ids, banner_hidden;
	struct profile *profile; /* NULL outside the profile */
	struct topdown *topdown; /* NULL outside the top-down tree; it stays behind a profile */

	struct overview overview;
	struct marked_range range;
	bool awaits_profile; /* --profile, in a stream that has had none yet */

	bool details;
	size_t details_top, details_positions;
	int details_page;
	struct history history;

	bool heat_map;
	struct column_id heat_column;
	int heat_per_line;

	struct prompt prompt; /* open while it has a label */
	VEC(struct prompt_history) histories;
	struct menu menu;     /* ... a title */
	struct page page;     /* ... a fill */
	choices sort_choices; /* those of the open menu */
	listing listing;      /* loaded when first wanted */
	char *message;        /* until the next key */
	enum style message_style;

	/* From the last drawing. */
	struct line line; /* scratch */
	VEC(struct target) targets;
	int header_y, rows_end;
};

static inline bool ui_in_topdown(const struct ui *ui)
{
	return ui->topdown && !ui->profile;
}

/* Rather than rates. */
static inline bool ui_shows_totals(const struct ui *ui)
{
	return ui->config.unit != UNIT_RATE || ui->range.sum;
}

/* model.c */
struct pane *ui_pane(struct ui *ui);
void ui_redo(struct ui *ui, enum redo redo);
/* The options that the counts and the profile share. */
struct table_options ui_table_options(const struct ui *ui, const struct layout *layout);
/* Those of the frame or profile on show; NULL before there is one. */
const notices *ui_notices(const struct ui *ui);
/* Both give REDO_DRAW. */
enum redo ui_say(struct ui *ui, const char *format, ...) PRINTF(2);
enum redo ui_complain(struct ui *ui, const struct error *error);
void ui_unsay(struct ui *ui);

/* navigate.c */
void ui_leave_levels(struct ui *ui);
/* What the `open` action would do on the selected row, in a word. */
const char *ui_open_verb(struct ui *ui);

/* arrange.c */
/* Sorts by a column, or turns the order round if it is sorted by that already. */
enum redo ui_sort_by(struct ui *ui, struct column_id column);

/* timing.c */
/* Before another interval is shown: ends whatever shows a sum in its place. */
void ui_leave_sums(struct ui *ui);

/* incident.c */
/* False where none is marked. */
bool ui_range(const struct ui *ui, struct time_range *range);

/* edit.c */
/* Counts something else from now on. Frees the selection, and drops the report. */
int ui_select(struct ui *ui, struct selection *selection, struct error *error);

/* input.c */
void ui_take_input(struct ui *ui);

/* draw.c */
void ui_draw(struct ui *ui);
/* Fills the rest of a line with a horizontal rule. */
void ui_add_rule(const struct ui *ui, struct line *line);
/* Appends "key:label", unless the action has no key. */
void ui_add_key_hint(const struct ui *ui, struct line *line, const char *action, const char *label);

/* Each of these appends to an empty line, which goes on line y where that is given. */
void title_line(const struct ui *ui, struct line *line);
void meters_line(const struct ui *ui, struct line *line);
/* Else the gauges stand beside the meters. */
bool gauges_need_a_line(const struct ui *ui);
void gauges_line(const struct ui *ui, struct line *line);
void tabs_line(struct ui *ui, int y, struct line *line);
void key_bar_line(struct ui *ui, int y, struct line *line);

/* title.c */
size_t cpus_of_type(const struct frame *frame, int type);
/* details.c: draws upwards from `end`, in at most `room` lines, and returns how many it took. */
int details_draw(struct ui *ui, int end, int room);
/* heat_map.c */
struct column_id heat_map_column(const struct ui *ui);
void heat_map_draw(struct ui *ui, int first, int end);
/* timeline.c */
/* Reads on in a recorded file, for the column that the rows are sorted by. */
void timeline_work(struct ui *ui, uint64_t deadline_ns);
/* Whether it is on the screen, and has more to read. */
bool timeline_is_pending(const struct ui *ui);
/* Upwards from `end`. Returns how many lines it took. */
int timeline_draw(struct ui *ui, int end);
