/* The terminal: taking it, giving it back whatever happens, putting lines on it, and reading keys and the mouse. */
#pragma once

#include "base/error.h"
#include "ui/terminal/theme.h"

#include <stdio.h>

enum input_kind {
	INPUT_KEY,
	INPUT_CLICK,
	INPUT_WHEEL_UP,
	INPUT_WHEEL_DOWN,
};

struct input {
	enum input_kind kind;
	int key;
	int x, y;
};

typedef VEC(struct input) inputs;

struct terminal {
	struct screen *curses;
	FILE *keyboard;
	int width, height;
	inputs unfinished; /* the start of an escape sequence */
	uint64_t unfinished_at;
	unsigned attributes[STYLE_COUNT];
};

/*
 * Keys come from /dev/tty where stdin is no terminal, as when it carries a recording. In the background it waits, and
 * after a signal to quit it takes nothing. Close it even if this fails.
 */
int terminal_open(struct terminal *terminal, enum theme theme, bool mouse, struct error *error);
void terminal_close(struct terminal *terminal);
/* Gives the terminal back, stops, and takes it again once in the foreground, unless a signal to quit has come. */
void terminal_suspend(struct terminal *terminal);
/* Takes the terminal's size and modes anew, and has the next frame drawn in full. */
void terminal_reset(struct terminal *terminal);

/* Appends all that has been typed; it does not wait. */
void terminal_read(inputs *list);

void terminal_begin_frame(void);
/* Clips the line at the edge, and empties it. */
void terminal_put(const struct terminal *terminal, int y, struct line *line);
/* A negative y hides the cursor. */
void terminal_end_frame(int cursor_x, int cursor_y);
