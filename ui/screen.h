/*
 * The screens form a stack: the counts at the bottom, and on them perhaps the top-down tree, a profile, and a
 * function's source. Only the top one is drawn and takes keys. Those below it are kept up to date, since it may show
 * their data.
 */
#pragma once

#include "base/notice.h"
#include "ui/actions/action.h"
#include "ui/views/pane.h"
#include "ui/views/phrases.h"

struct ui_screen;

/* What a screen does in place of an action's usual function. */
struct override {
	action_run *usual, *own;
};

/* Those that may be NULL say so. Lines and phrases are appended to. */
struct screen_ops {
	const char *refusal; /* follows the name of an action that it does not take */

	/* Works out again as much as `redo` says. It may change the stack. May be NULL. */
	void (*update)(struct ui *ui, const struct ui_screen *screen, enum redo redo);
	void (*draw)(struct ui *ui, int y, int end); /* lines y to end - 1 */
	enum redo (*move)(struct ui *ui, enum motion motion);
	enum redo (*move_sideways)(struct ui *ui, int step);
	enum redo (*open)(struct ui *ui);           /* the selected row; may be NULL */
	enum redo (*back)(struct ui *ui);           /* may be NULL */
	void (*keys)(struct ui *ui, phrases *list); /* for the key bar */
	const struct override *overrides;           /* ends with NULLs; may be NULL */

	void (*title)(const struct ui *ui, struct line *line);
	/* Draws what stands between the title and the tabs, from line y, and gives the line after it. May be NULL. */
	int (*draw_heading)(struct ui *ui, int y);
	void (*tabs)(struct ui *ui, int y, struct line *line); /* may be NULL, and then there is no such line */
	void (*remarks)(struct ui *ui, phrases *list);         /* beside the tabs: what narrows or changes the rows */
	const notices *(*notices)(const struct ui *ui);        /* gives NULL before there are any */
	bool is_table;                                         /* its pane is drawn as one, and scrolls both ways */

	/* Where the sort keys choose something else than the order of the pane's rows; else NULL. */
	const struct column_choice *column_choice;

	/* These three may be NULL. When `poll` is next due; and, after any wait, whether it has anything new to show.
	 */
	uint64_t (*deadline)(const struct ui *ui);
	bool (*poll)(struct ui *ui, bool has_new_costs);
	void (*close)(struct ui *ui, void *state);
};

struct column_choice {
	const char *title; /* of the menu */
	struct column_id (*current)(struct ui *ui);
	bool (*can_take)(const struct report *report, struct column_id column);
	void (*take)(struct ui *ui, struct column_id column);
};

struct ui_screen {
	const struct screen_ops *ops;
	void *state;
	unsigned families; /* of the actions that it takes */
	struct pane *pane; /* with its rows, or with those that it is about; or NULL */
	bool holds_counts; /* it is live and has its own intervals, so the screens below it stand still */
};

const struct ui_screen *ui_screen(const struct ui *ui);
void ui_push(struct ui *ui, struct ui_screen screen);
/* Closes the top screen. */
void ui_pop(struct ui *ui);
/* Shows the top screen's state in another way. */
void ui_switch(struct ui *ui, const struct screen_ops *ops);
/* Updates the screens, from the bottom up. */
void ui_redo(struct ui *ui, enum redo redo);
/* Whether no screen holds the counts still. */
bool ui_follows_frames(const struct ui *ui);
