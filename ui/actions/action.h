/* What keys are bound to. action_list.h has them all. */
#pragma once

#include "ui/actions/action_list.h"

#include <stddef.h>

struct ui;

/* What must be worked out again before the screen is drawn. Each includes those before it. */
enum redo {
	REDO_DRAW,
	REDO_TABLE,
	REDO_REPORT,
};

/* A screen takes the actions of some families, and any others that it has a function of its own for. */
enum action_family {
	FOR_ANY = 1 << 0,
	FOR_RUNS = 1 << 1,   /* any screen of a live run or a replay */
	FOR_TABLES = 1 << 2, /* rows that are sorted and filtered */
	FOR_COUNTS = 1 << 3, /* the views of tasks, CPUs and cgroups */
	FOR_TIME = 1 << 4,   /* a screen that can show an earlier interval */
	FOR_PROFILES = 1 << 5,
};

enum action_need {
	NEEDS_TABLE = 1 << 0, /* it does nothing before the first interval */
	LIVE_ONLY = 1 << 1,
	FILE_ONLY = 1 << 2, /* in the replay of a file, and not of a stream */
};

typedef enum redo action_run(struct ui *ui, int argument);

struct action {
	const char *name; /* NULL for a heading in help */
	action_run *run;
	int argument;
	enum action_family family;
	unsigned needs;
	const char *help;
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

#define DECLARE_NOTHING(text)
#define DECLARE_ACTION(name, run, ...) action_run run;

ACTION_LIST(DECLARE_NOTHING, DECLARE_ACTION)
