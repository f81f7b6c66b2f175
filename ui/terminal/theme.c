#include "ui/terminal/theme.h"

#include <curses.h>

#define OWN (-1) /* the terminal's own colour */

static const struct look {
	short on_dark, on_light, background;
	attr_t with_colour, without;
} looks[STYLE_COUNT] = {
	[STYLE_PLAIN] = { OWN, OWN, OWN, A_NORMAL, A_NORMAL },
	[STYLE_DIM] = { OWN, OWN, OWN, A_DIM, A_DIM },
	[STYLE_STRONG] = { OWN, OWN, OWN, A_BOLD, A_BOLD },
	[STYLE_ACCENT] = { COLOR_CYAN, COLOR_BLUE, OWN, A_NORMAL, A_NORMAL },
	[STYLE_GOOD] = { COLOR_GREEN, COLOR_GREEN, OWN, A_NORMAL, A_NORMAL },
	[STYLE_WARN] = { COLOR_YELLOW, COLOR_MAGENTA, OWN, A_NORMAL, A_UNDERLINE },
	[STYLE_BAD] = { COLOR_RED, COLOR_RED, OWN, A_BOLD, A_BOLD },
	[STYLE_ESTIMATE] = { COLOR_MAGENTA, COLOR_CYAN, OWN, A_NORMAL, A_NORMAL },
	[STYLE_HEADER] = { COLOR_BLACK, COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_REVERSE },
	[STYLE_SORTED] = { COLOR_BLACK, COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE | A_BOLD },
	[STYLE_SELECTED] = { COLOR_BLACK, COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
	[STYLE_REVERSE] = { OWN, OWN, OWN, A_REVERSE | A_BOLD, A_REVERSE | A_BOLD },
	[STYLE_HEAT] = { COLOR_BLUE, COLOR_BLUE, OWN, A_NORMAL, A_NORMAL },
	[STYLE_HEAT + 1] = { COLOR_CYAN, COLOR_CYAN, OWN, A_NORMAL, A_NORMAL },
	[STYLE_HEAT + 2] = { COLOR_GREEN, COLOR_GREEN, OWN, A_NORMAL, A_NORMAL },
	[STYLE_HEAT + 3] = { COLOR_YELLOW, COLOR_MAGENTA, OWN, A_NORMAL, A_NORMAL },
	[STYLE_HEAT + 4] = { COLOR_RED, COLOR_RED, OWN, A_BOLD, A_BOLD },
	[STYLE_FLAME] = { COLOR_WHITE, COLOR_WHITE, COLOR_BLUE, A_NORMAL, A_NORMAL },
	[STYLE_FLAME + 1] = { COLOR_BLACK, COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_NORMAL },
	[STYLE_FLAME + 2] = { COLOR_BLACK, COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_NORMAL },
	[STYLE_FLAME + 3] = { COLOR_BLACK, COLOR_BLACK, COLOR_YELLOW, A_NORMAL, A_UNDERLINE },
	[STYLE_FLAME + 4] = { COLOR_WHITE, COLOR_WHITE, COLOR_RED, A_NORMAL, A_BOLD | A_UNDERLINE },
};

enum theme theme_from_environment(void)
{
	const char *no_colour = getenv("NO_COLOR"), *colours = getenv("COLORFGBG");
	const char *background = colours ? strrchr(colours, ';') : NULL;

	if (no_colour && *no_colour)
		return THEME_NONE;
	return background && (strcmp(background, ";7") == 0 || strcmp(background, ";15") == 0) ? THEME_LIGHT
	                                                                                       : THEME_DARK;
}

void theme_apply(enum theme theme, unsigned attributes[STYLE_COUNT])
{
	bool coloured = theme != THEME_NONE && has_colors() && start_color() == OK && use_default_colors() == OK;

	for (int style = 0; style < STYLE_COUNT; style++) {
		const struct look *look = &looks[style];

		attributes[style] = coloured ? look->with_colour : look->without;
		if (!coloured || look->on_dark == OWN)
			continue;
		init_pair((short)style, theme == THEME_LIGHT ? look->on_light : look->on_dark, look->background);
		attributes[style] |= COLOR_PAIR(style);
	}
}
