/* The colours of the styles. Text stands on the terminal's own background. */
#pragma once

#include "table/line.h"

enum theme {
	THEME_AUTO,
	THEME_DARK,
	THEME_LIGHT,
	THEME_NONE,
};

/* What THEME_AUTO comes to: NO_COLOR, then COLORFGBG, else dark. */
enum theme theme_from_environment(void);
/* Sets up the colour pairs, and gives each style's curses attributes. */
void theme_apply(enum theme theme, unsigned attributes[STYLE_COUNT]);
