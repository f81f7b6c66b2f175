/* What takes the keyboard for a while: a prompt, a menu to choose from, or a page to read. One is open at a time. */
#pragma once

#include "base/error.h"
#include "ui/actions/action.h"
#include "ui/dialogs/field.h"
#include "ui/terminal/terminal.h"

/* Returns negative, with the cause in `error`, to keep the prompt open. */
typedef int prompt_take(struct ui *ui, const char *text, struct error *error);

struct prompt {
	const char *label;
	const char *hint;
	prompt_take *take;
	bool incremental; /* taken after each key, and as empty when given up */
	bool yes_or_no;   /* taken at once on y, and given up on any other key */
	struct field field;
	size_t back; /* how far Up has gone in its history */
	char *draft; /* what was typed before that */
};

/* What was entered at one prompt, the oldest first. */
struct prompt_history {
	const char *label;
	strings entries;
};

struct menu_item {
	char *text, *note;
	char *help; /* shown below the list; may be NULL */
	size_t tag;
	bool probed, greyed;
};

struct menu;

/* `item` is NULL when the search has found nothing. Returns negative, with the cause in `error`, to stay open. */
typedef int menu_take(struct ui *ui, const struct menu *menu, const struct menu_item *item, struct error *error);

struct menu {
	const char *title;
	const char *verb; /* what Enter does, for the key bar */
	menu_take *take;
	bool (*is_usable)(struct ui *ui, const struct menu_item *item); /* asked of items in sight; may be NULL */
	bool can_mark;
	bool stays;         /* open after Enter */
	bool takes_text;    /* a search that finds nothing is still handed over */
	bool takes_numbers; /* one that starts with a digit finds nothing */
	VEC(struct menu_item) items;
	strings marked; /* in the order that they were marked */
	struct field search;
	VEC(size_t) found;
	size_t cursor, top;
	int list_y, page;
};

/* Called for each drawing, so that the text follows the terminal's width. */
typedef void page_fill(const struct ui *ui, lines *text);

struct page {
	page_fill *fill;
	size_t top, n_positions;
	int page;
};

enum redo prompt_open(struct ui *ui, struct prompt prompt, const char *text);
enum redo prompt_input(struct ui *ui, const struct input *input);
void prompt_close(struct ui *ui);

struct menu *menu_open(struct ui *ui, struct menu menu);
/* Copies the texts. */
struct menu_item *menu_add(struct menu *menu, const char *text, const char *note, size_t tag);
enum redo menu_input(struct ui *ui, const struct input *input);
/* Fills lines y to end - 1, and gives the cursor's column on line y. */
int menu_draw(struct ui *ui, int y, int end);
void menu_close(struct ui *ui);

enum redo page_open(struct ui *ui, page_fill *fill);
enum redo page_input(struct ui *ui, const struct input *input);
void page_draw(struct ui *ui, int y, int end);

/* Whether the input is a key bound to a motion, or the wheel; and which. */
bool dialog_motion(const struct ui *ui, const struct input *input, enum motion *motion);
