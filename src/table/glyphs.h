/* The characters that tables and the screen are drawn with: Unicode in a UTF-8 locale, else plain ASCII. */
#pragma once

#define GLYPH_LEVELS 8

/* Each takes one column, but ASCII's plus_minus. */
struct glyphs {
	const char *bar, *rule, *dot, *cut, *plus_minus;
	const char *down, *up, *left, *right;
	const char *fork, *corner, *rail; /* of trees; none is the bar, which always opens a group */
	const char *opened, *closed;      /* a node of the top-down tree */
	const char *shades[4];            /* of a stacked bar */
	const char *levels[GLYPH_LEVELS]; /* from low to high */
};

extern const struct glyphs glyphs_unicode, glyphs_ascii;

const struct glyphs *glyphs_for_locale(void);
/* The level for a share from 0 to 1. */
const char *glyphs_level(const struct glyphs *glyphs, double share);
