/* A list to choose from, narrowed as one types. */
#include "base/text.h"
#include "ui/state.h"

#include <ctype.h>
#include <strings.h>

enum match {
	MATCH_WHOLE,
	MATCH_TEXT,
	MATCH_NOTE,
	MATCH_WORDS, /* each somewhere, as in "cpu_atom miss" */
	MATCH_NONE,
};

/* As "9: Killed" is by 9. */
static bool is_numbered(const char *note, const char *word)
{
	return strncasecmp(note, word, strlen(word)) == 0 && isdigit((unsigned char)*word) && note[strlen(word)] == ':';
}

static enum match match_of(const struct menu_item *item, const char *search)
{
	if (!*search || strcasecmp(item->text, search) == 0 || is_numbered(item->note, search))
		return MATCH_WHOLE;
	if (strcasestr(item->text, search))
		return MATCH_TEXT;
	if (strcasestr(item->note, search))
		return MATCH_NOTE;

	char *words = mem_strdup(search), *rest = words;
	bool has_all = true;

	for (const char *word; has_all && (word = strtok_r(NULL, " ", &rest));)
		has_all = strcasestr(item->text, word) || strcasestr(item->note, word);
	free(words);
	return has_all ? MATCH_WORDS : MATCH_NONE;
}

static void search(struct menu *menu)
{
	enum match *matches = mem_alloc(menu->items.n, sizeof(*matches));
	const char *typed = field_text(&menu->search);

	menu->found.n = menu->cursor = menu->top = 0;
	for (size_t i = 0; i < menu->items.n; i++)
		matches[i] = menu->takes_numbers && isdigit((unsigned char)*typed)
		                     ? MATCH_NONE
		                     : match_of(&menu->items.at[i], typed);
	for (enum match rank = MATCH_WHOLE; rank < MATCH_NONE; rank++)
		for (size_t i = 0; i < menu->items.n; i++)
			if (matches[i] == rank)
				*vec_push(&menu->found) = i;
	free(matches);
}

struct menu *menu_open(struct ui *ui, struct menu menu)
{
	ui->dialogs.menu = menu;
	return &ui->dialogs.menu;
}

struct menu_item *menu_add(struct menu *menu, const char *text, const char *note, size_t tag)
{
	struct menu_item *item = vec_push(&menu->items);

	*item = (struct menu_item){ .text = mem_strdup(text), .note = mem_strdup(note), .tag = tag };
	*vec_push(&menu->found) = menu->items.n - 1;
	return item;
}

void menu_close(struct ui *ui)
{
	struct menu *menu = &ui->dialogs.menu;

	vec_each(item, &menu->items) {
		free(item->text);
		free(item->note);
		free(item->help);
	}
	vec_free(&menu->items);
	vec_free(&menu->found);
	strings_free(&menu->marked);
	field_free(&menu->search);
	*menu = (struct menu){ 0 };
}

static struct menu_item *item_at(const struct menu *menu, size_t position)
{
	return position < menu->found.n ? &menu->items.at[menu->found.at[position]] : NULL;
}

static enum redo choose(struct ui *ui)
{
	struct menu *menu = &ui->dialogs.menu;
	const struct menu_item *item = item_at(menu, menu->cursor);
	struct error error;

	if (!item && !menu->takes_text)
		return REDO_DRAW;
	if (menu->take(ui, menu, item, &error) < 0)
		ui_complain(ui, &error);
	else if (!menu->stays)
		menu_close(ui);
	return REDO_REPORT;
}

/* Marking empties the search, ready for the next name. */
static void toggle_mark(struct menu *menu)
{
	const struct menu_item *item = item_at(menu, menu->cursor);

	if (!item)
		return;
	for (size_t i = 0; i < menu->marked.n; i++) {
		if (strcmp(menu->marked.at[i], item->text) == 0) {
			free(menu->marked.at[i]);
			vec_remove(&menu->marked, i);
			return;
		}
	}
	strings_add(&menu->marked, item->text);
	if (*field_text(&menu->search)) {
		field_set(&menu->search, "");
		search(menu);
	}
}

static enum redo click(struct ui *ui, int y)
{
	struct menu *menu = &ui->dialogs.menu;
	size_t position = menu->top + (size_t)(y - menu->list_y);

	if (y < menu->list_y || y >= menu->list_y + menu->page || position >= menu->found.n)
		return REDO_DRAW;
	if (position == menu->cursor)
		return choose(ui);
	menu->cursor = position;
	return REDO_DRAW;
}

enum redo menu_input(struct ui *ui, const struct input *input)
{
	struct menu *menu = &ui->dialogs.menu;
	enum motion motion;

	if (input->kind == INPUT_CLICK)
		return click(ui, input->y);
	if (input->key == '\r')
		return choose(ui);
	if (input->key == KEY_ESCAPE || input->key == KEY_CONTROL('g'))
		menu_close(ui);
	else if (input->key == '\t' && menu->can_mark)
		toggle_mark(menu);
	else if (!key_is_printable(input->key) && dialog_motion(ui, input, &motion))
		menu->cursor = motion_apply(motion, menu->cursor, menu->found.n, menu->page);
	else if (field_edit(&menu->search, input->key))
		search(menu);
	return REDO_DRAW;
}

static void draw_item(struct ui *ui, size_t position, int text_columns, int y)
{
	struct menu *menu = &ui->dialogs.menu;
	struct menu_item *item = item_at(menu, position);
	struct line *line = &ui->line;

	if (menu->is_usable && !item->probed)
		item->greyed = !menu->is_usable(ui, item);
	item->probed = true;
	if (strings_has(&menu->marked, item->text))
		line_add(line, STYLE_ACCENT, "* ");
	else
		line_add(line, STYLE_ACCENT, item->greyed ? "x " : "  ");
	line_add_field(line, STYLE_STRONG, item->text, text_columns, ALIGN_LEFT, ui->glyphs);
	line_add(line, STYLE_PLAIN, "  ");
	line_add_field(line, STYLE_PLAIN, item->note, ui->terminal.width - line->width, ALIGN_LEFT, ui->glyphs);
	if (position == menu->cursor || item->greyed)
		line_restyle(line, position == menu->cursor ? STYLE_SELECTED : STYLE_DIM);
	terminal_put(&ui->terminal, y, line);
}

/* Keeps the writer's line breaks while every line fits, and otherwise fills the lines anew. */
static void add_prose(lines *text, const char *prose, int width)
{
	char *copy = mem_strdup(prose);
	bool fits = true;

	for (const char *line = prose; *line; line += strspn(line, "\n")) {
		size_t length = strcspn(line, "\n");

		fits &= length <= (size_t)width;
		line += length;
	}
	for (char *end = copy; !fits && (end = strchr(end, '\n'));)
		*end = ' ';
	lines_wrap(text, STYLE_PLAIN, copy, width, 0);
	free(copy);
}

static void draw_help(struct ui *ui, int y, int end)
{
	const struct menu *menu = &ui->dialogs.menu;
	const struct menu_item *item = item_at(menu, menu->cursor);
	struct line *marked = NULL;
	lines text = { 0 };

	ui_add_rule(ui, vec_push(&text));
	for (char **name = menu->marked.at; menu->can_mark && name && name < menu->marked.at + menu->marked.n; name++) {
		marked = marked ? marked : vec_push(&text);
		line_addf(marked, STYLE_ACCENT, "%s%s", marked->width ? "," : "Marked: {", *name);
	}
	if (marked)
		line_add(marked, STYLE_ACCENT, "}");
	if (!item)
		line_add(vec_push(&text), STYLE_DIM,
		         menu->takes_text ? "Nothing matches. Enter takes the text as it is typed."
		                          : "Nothing matches.");
	else if (item->greyed && menu->is_usable && !item->help)
		line_add(vec_push(&text), STYLE_WARN, "This cannot be opened here.");
	if (item && (item->help || menu->is_usable))
		add_prose(&text, item->help ? item->help : item->note, ui->terminal.width);
	for (size_t i = 0; i < text.n && y < end; i++)
		terminal_put(&ui->terminal, y++, &text.at[i]);
	lines_free(&text);
}

static int text_columns(const struct menu *menu, int limit)
{
	int widest = 0;
	bool has_notes = false;

	vec_each(item, &menu->items) {
		widest = MAX(widest, (int)strlen(item->text));
		has_notes |= *item->note;
	}
	return MIN(widest, has_notes ? limit / 2 : limit);
}

int menu_draw(struct ui *ui, int y, int end)
{
	struct menu *menu = &ui->dialogs.menu;
	struct line *line = &ui->line;
	int help_lines = menu->is_usable ? 5 : menu->items.n && menu->items.at[0].help ? end - y : 2;
	int columns = text_columns(menu, ui->terminal.width - 2);

	line_addf(line, STYLE_STRONG, "%s: ", menu->title);

	int cursor = field_draw(&menu->search, line, ui->terminal.width);

	terminal_put(&ui->terminal, y, line);
	menu->list_y = y + 1;
	menu->page = MAX(end - menu->list_y - MIN(help_lines, (end - y) / 2), 1);
	menu->page = MIN(menu->page, (int)MAX(menu->items.n, 1));
	menu->top = MIN(menu->top, menu->cursor);
	if (menu->cursor >= menu->top + (size_t)menu->page)
		menu->top = menu->cursor + 1 - (size_t)menu->page;
	for (int i = 0; i < menu->page && menu->top + (size_t)i < menu->found.n && menu->list_y + i < end; i++)
		draw_item(ui, menu->top + (size_t)i, columns, menu->list_y + i);
	draw_help(ui, menu->list_y + menu->page, end);
	return cursor;
}
