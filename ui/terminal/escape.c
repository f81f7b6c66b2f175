/* The shapes are those of ECMA-48, with the departures that common terminals make. */
#include "ui/terminal/escape.h"

#include "ui/terminal/key.h"

#define UNFINISHED_MAX 256
#define X10_MOUSE_LENGTH 6

static size_t whole(size_t length, size_t n)
{
	return length <= n ? length : n < UNFINISHED_MAX ? ESCAPE_UNFINISHED : n;
}

/* Parameters and intermediate bytes, and then one final byte. */
static size_t control_length(const struct input *at, size_t n)
{
	bool is_csi = at[1].key == '[';
	size_t i = 2;

	/* The Linux console's F1 to F5, and a mouse report of the oldest kind. */
	if (is_csi && n > 2 && (at[2].key == '[' || at[2].key == 'M'))
		return whole(at[2].key == '[' ? 4 : X10_MOUSE_LENGTH, n);
	for (; i < n && at[i].key >= ' ' && at[i].key <= '?'; i++)
		/* rxvt ends a shifted key with '$'. In a terminal's report of a mode, 'y' follows. */
		if (at[i].key == '$' && (i + 1 == n || at[i + 1].key != 'y'))
			return i + 1;
	/* A byte that has no place in a sequence breaks it off, and is a key of its own. */
	return i < n && (at[i].key < '@' || at[i].key > '~') ? i : whole(i + 1, n);
}

/* Text up to BEL or ST. Without either, it was Esc and then typing. */
static size_t string_length(const struct input *at, size_t n)
{
	size_t i = 2;

	while (i < n && key_is_printable(at[i].key))
		i++;
	if (i < n && at[i].key == '\a')
		return i + 1;
	return i + 1 < n && at[i].key == KEY_ESCAPE && at[i + 1].key == '\\' ? i + 2 : 0;
}

size_t escape_length(const struct input *at, size_t n)
{
	if (n < 2 || at[0].key != KEY_ESCAPE)
		return 0;
	switch (at[1].key) {
	case '[':
	case 'O':
		return control_length(at, n);
	case ']':
	case 'P':
	case 'X':
	case '^':
	case '_':
		return string_length(at, n);
	default:
		return 0;
	}
}
