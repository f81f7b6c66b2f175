#include "ui/dialogs/field.h"

#include "base/text.h"
#include "ui/terminal/key.h"

#include <curses.h>
#include <wchar.h>

#define FIELD_BYTES_MAX 16384

const char *field_text(const struct field *field)
{
	return field->text ? field->text : "";
}

void field_set(struct field *field, const char *text)
{
	char *copy = mem_strdup(text ? text : "");

	free(field->text);
	*field = (struct field){ copy, strlen(copy) };
}

static bool continues_character(char byte)
{
	return MB_CUR_MAX > 1 && (byte & 0xc0) == 0x80;
}

static size_t before(const char *text, size_t at)
{
	while (at > 0 && continues_character(text[--at]))
		;
	return at;
}

static size_t after(const char *text, size_t at)
{
	while (text[at] && continues_character(text[++at]))
		;
	return at;
}

static size_t word_start(const char *text, size_t at)
{
	while (at > 0 && strchr(" ,", text[at - 1]))
		at--;
	while (at > 0 && !strchr(" ,", text[at - 1]))
		at--;
	return at;
}

static void replace(struct field *field, size_t start, size_t end, const char *with)
{
	char *text = mem_printf("%.*s%s%s", (int)start, field_text(field), with, field_text(field) + end);

	free(field->text);
	*field = (struct field){ text, start + strlen(with) };
}

static bool move_in(struct field *field, int key)
{
	const char *text = field_text(field);

	if (key == (KEY_SPECIAL | KEY_LEFT) || key == KEY_CONTROL('b'))
		field->cursor = before(text, field->cursor);
	else if (key == (KEY_SPECIAL | KEY_RIGHT) || key == KEY_CONTROL('f'))
		field->cursor = after(text, field->cursor);
	else if (key == (KEY_SPECIAL | KEY_HOME) || key == KEY_CONTROL('a'))
		field->cursor = 0;
	else if (key == (KEY_SPECIAL | KEY_END) || key == KEY_CONTROL('e'))
		field->cursor = strlen(text);
	else
		return false;
	return true;
}

bool field_edit(struct field *field, int key)
{
	const char *text = field_text(field);
	size_t at = field->cursor;
	char typed[MB_LEN_MAX + 1] = "";

	if (key == KEY_RUBOUT)
		replace(field, before(text, at), at, "");
	else if (key == (KEY_SPECIAL | KEY_DC) || key == KEY_CONTROL('d'))
		replace(field, at, after(text, at), "");
	else if (key == KEY_CONTROL('u'))
		replace(field, 0, at, "");
	else if (key == KEY_CONTROL('k'))
		replace(field, at, strlen(text), "");
	else if (key == KEY_CONTROL('w'))
		replace(field, word_start(text, at), at, "");
	else if (!key_is_printable(key))
		return move_in(field, key);
	else if (strlen(text) < FIELD_BYTES_MAX && wcrtomb(typed, key, &(mbstate_t){ 0 }) != (size_t)-1)
		replace(field, at, at, typed);
	return true;
}

int field_draw(const struct field *field, struct line *line, int width)
{
	const char *text = field_text(field);
	char *left = text_printable(text, field->cursor);
	const char *shown = left;
	int excess = line->width + text_width(left) + 1 - width;

	if (excess > 0)
		shown += text_fit(left, excess + 1);
	line_add(line, STYLE_PLAIN, shown);
	free(left);

	int cursor = line->width;

	line_add(line, STYLE_PLAIN, text + field->cursor);
	return cursor;
}

void field_free(struct field *field)
{
	free(field->text);
	*field = (struct field){ 0 };
}
