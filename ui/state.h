/* All that the screens share. */
#pragma once

#include "event/listing.h"
#include "ui/actions/tasks.h"
#include "ui/config.h"
#include "ui/dialogs/dialog.h"
#include "ui/screen.h"
#include "ui/terminal/keymap.h"
#include "ui/ui.h"
#include "ui/views/counts.h"
#include "ui/views/findings.h"

/* A stretch of a line that does something when clicked: an action, or else `run` with the argument. */
struct target {
	int y, start, end;
	const struct action *action;
	int argument;
	action_run *run;
};

/* A stretch of a recorded file that the user has marked. */
struct marked_range {
	bool is_open;           /* it has a start, and reaches to the interval on show */
	struct time_range time; /* the first interval while it is open */
	struct frame *sum;      /* once it has an end: on show in place of an interval */
};

/* Which part of a run is on show. */
struct time_shown {
	struct frame *frame; /* the interval, also while the table is cumulative; NULL before the first */
	struct marked_range range;
	bool is_whole_file; /* a recorded profile is of all intervals, unless a range is marked */
	struct overview overview;
	struct time_range zoomed; /* what the timeline shows; zeroed for all */
	bool shows_findings;      /* the timeline does, in place of a column */
};

struct dialogs {
	struct prompt prompt; /* open while it has a label */
	struct menu menu;     /* ... a title */
	struct page page;     /* ... a fill */
	VEC(struct prompt_history) histories;
	column_ids columns; /* those that the open menu offers */
	strings names;      /* the same, by name */
	listing listing;    /* loaded when first wanted */
};

struct ui {
	struct settings *settings;
	struct monitor *monitor;
	struct config config; /* its choices are the current ones */
	struct keymap keymap;
	struct terminal terminal;
	const struct glyphs *glyphs;
	bool quit;
	bool ended; /* a live run is over, and its totals or its profile are still on show */

	VEC(struct ui_screen) screens;
	struct counts counts; /* the bottom screen's, which the others show parts of */
	struct time_shown time;
	struct findings_shown findings;
	struct task_actions tasks;
	const struct profile_kind *awaited_profile; /* asked for at the start, in a stream that has had none yet */

	struct dialogs dialogs;
	char *message; /* until the next key */
	enum style message_style;
	bool banner_hidden;

	/* From the last drawing. */
	struct line line; /* scratch */
	VEC(struct target) targets;
	int header_y, rows_end;
};

static inline struct pane *ui_pane(const struct ui *ui)
{
	return ui_screen(ui)->pane;
}

static inline bool ui_is_replay(const struct ui *ui)
{
	return !monitor_is_live(ui->monitor);
}

/* Whether counters are running, and can be changed. */
static inline bool ui_is_counting(const struct ui *ui)
{
	return !ui_is_replay(ui) && !ui->ended;
}

/* Rather than rates. */
static inline bool ui_shows_totals(const struct ui *ui)
{
	return ui->config.unit != UNIT_RATE || ui->time.range.sum;
}

/* Whether a menu or a page covers the screen. */
static inline bool ui_is_covered(const struct ui *ui)
{
	return ui->dialogs.menu.title || ui->dialogs.page.fill;
}

/* message.c. The first two give REDO_DRAW. */
enum redo ui_say(struct ui *ui, const char *format, ...) PRINTF(2);
enum redo ui_complain(struct ui *ui, const struct error *error);
void ui_unsay(struct ui *ui);
/* Shows the text at once, before something that takes a moment. */
void ui_announce(struct ui *ui, const char *text);

/* arrange.c. Sorts by a column, or turns the order round if it is sorted by that already. */
enum redo ui_sort_by(struct ui *ui, struct column_id column);
/* Asks for the pane's filter, and hands it to `take` after each key. */
enum redo ui_ask_filter(struct ui *ui, const char *label, prompt_take *take);

/* timing.c. Before another interval is shown: ends whatever shows a sum in its place. */
void ui_leave_sums(struct ui *ui);

/* A time in a replay: the date and time in a folder, and else from the start. */
struct number ui_time_text(const struct ui *ui, uint64_t time_ns);

/* incident.c. False where none is marked. */
bool ui_range(const struct ui *ui, struct time_range *range);

/* edit.c. Counts something else from now on. Frees the selection, and drops the report. */
int ui_select(struct ui *ui, struct selection *selection, struct error *error);

/* Whether the waits preset is among what is counted. */
bool ui_counts_waits(const struct ui *ui);

/* input.c */
void ui_take_input(struct ui *ui);

/* draw.c */
void ui_draw(struct ui *ui);
/* Fills the rest of a line with a horizontal rule. */
void ui_add_rule(const struct ui *ui, struct line *line);

/* timeline.c */
/* What it shows of the recording. */
struct time_range timeline_span(const struct ui *ui);
/* So much of the recording, about the interval on show. */
void timeline_zoom_to(struct ui *ui, uint64_t span_ns);
bool timeline_shows_lows(const struct ui *ui);
/* Reads on in the recording, for what it shows. */
void timeline_work(struct ui *ui, uint64_t deadline_ns);
/* Whether it is on the screen, and has more to read. */
bool timeline_is_pending(const struct ui *ui);
/* Upwards from `end`. Returns how many lines it took. */
int timeline_draw(struct ui *ui, int end);
