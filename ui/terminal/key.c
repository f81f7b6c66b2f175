#include "ui/terminal/key.h"

#include "base/text.h"

#include <ctype.h>
#include <curses.h>
#include <strings.h>
#include <wchar.h>

#define FUNCTION_KEYS 24

/* The first name of a key is the one that is shown. */
static const struct {
	const char *name;
	int key;
} named[] = {
	{ "Enter", '\r' },
	{ "Return", '\r' },
	{ "Tab", '\t' },
	{ "Space", ' ' },
	{ "Esc", KEY_ESCAPE },
	{ "Escape", KEY_ESCAPE },
	{ "Backspace", KEY_RUBOUT },
	{ "Shift-Tab", KEY_SPECIAL | KEY_BTAB },
	{ "Up", KEY_SPECIAL | KEY_UP },
	{ "Down", KEY_SPECIAL | KEY_DOWN },
	{ "Left", KEY_SPECIAL | KEY_LEFT },
	{ "Right", KEY_SPECIAL | KEY_RIGHT },
	{ "Home", KEY_SPECIAL | KEY_HOME },
	{ "End", KEY_SPECIAL | KEY_END },
	{ "PgUp", KEY_SPECIAL | KEY_PPAGE },
	{ "PageUp", KEY_SPECIAL | KEY_PPAGE },
	{ "PgDn", KEY_SPECIAL | KEY_NPAGE },
	{ "PageDown", KEY_SPECIAL | KEY_NPAGE },
	{ "Insert", KEY_SPECIAL | KEY_IC },
	{ "Delete", KEY_SPECIAL | KEY_DC },
};

int key_normalise(int key)
{
	if (key == '\n' || key == (KEY_SPECIAL | KEY_ENTER))
		return '\r';
	return key == '\b' || key == (KEY_SPECIAL | KEY_BACKSPACE) ? KEY_RUBOUT : key;
}

bool key_has_name(int key)
{
	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		if (named[i].key == key)
			return true;
	return !(key & KEY_SPECIAL) || (key >= (KEY_SPECIAL | KEY_F(1)) && key <= (KEY_SPECIAL | KEY_F(FUNCTION_KEYS)));
}

bool key_is_printable(int key)
{
	return key >= ' ' && key < KEY_SPECIAL && wcwidth(key) >= 0;
}

/* What follows "Word-" or "Word+", or NULL. */
static const char *after_prefix(const char *name, const char *word)
{
	size_t length = strlen(word);
	bool found = strncasecmp(name, word, length) == 0 && (name[length] == '-' || name[length] == '+');

	return found && name[length + 1] ? name + length + 1 : NULL;
}

static int parse_without_alt(const char *name)
{
	const char *letter = after_prefix(name, "Ctrl");
	mbstate_t state = { 0 };
	uint64_t number;
	wchar_t character;

	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		if (strcasecmp(name, named[i].name) == 0)
			return named[i].key;
	if (letter)
		return isalpha((unsigned char)*letter) && !letter[1] ? key_normalise(KEY_CONTROL(*letter)) : 0;
	if (toupper((unsigned char)*name) == 'F' && text_to_u64(name + 1, 10, &number))
		return number >= 1 && number <= FUNCTION_KEYS ? KEY_SPECIAL | KEY_F((int)number) : 0;
	return *name && mbrtowc(&character, name, strlen(name), &state) == strlen(name) && key_is_printable(character)
	               ? character
	               : 0;
}

bool key_parse(const char *name, int *key)
{
	const char *rest = after_prefix(name, "Alt");
	int plain = parse_without_alt(rest ? rest : name);

	*key = plain | (rest ? KEY_ALT : 0);
	return plain != 0;
}

struct key_label key_label(int key)
{
	const char *alt = key & KEY_ALT ? "Alt-" : "";
	struct key_label name;

	key &= ~KEY_ALT;
	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		if (named[i].key == key) {
			snprintf(name.text, sizeof(name.text), "%s%s", alt, named[i].name);
			return name;
		}
	}
	if (key & KEY_SPECIAL)
		snprintf(name.text, sizeof(name.text), "%sF%d", alt, (key & ~KEY_SPECIAL) - KEY_F0);
	else if (key < ' ')
		snprintf(name.text, sizeof(name.text), "%sCtrl-%c", alt, key + '@');
	else
		snprintf(name.text, sizeof(name.text), "%s%lc", alt, (wint_t)key);
	return name;
}
