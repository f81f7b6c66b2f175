#include "table/glyphs.h"

#include <langinfo.h>
#include <math.h>
#include <string.h>

const struct glyphs glyphs_unicode = {
	.bar = "│",
	.rule = "─",
	.dot = "·",
	.cut = "…",
	.plus_minus = "±",
	.down = "▼",
	.up = "▲",
	.left = "◂",
	.right = "▸",
	.fork = "├",
	.corner = "└",
	.rail = "┆",
	.opened = "▾",
	.closed = "▸",
	.shades = { "█", "▓", "▒", "░" },
	.levels = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
};

const struct glyphs glyphs_ascii = {
	.bar = "|",
	.rule = "-",
	.dot = ".",
	.cut = "+",
	.plus_minus = "+-",
	.down = "*",
	.up = "^",
	.left = "<",
	.right = ">",
	.fork = "+",
	.corner = "`",
	.rail = ":",
	.opened = "-",
	.closed = "+",
	.shades = { "#", "x", "=", "." },
	.levels = { "_", ".", ":", "-", "=", "+", "*", "#" },
};

const struct glyphs *glyphs_for_locale(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? &glyphs_unicode : &glyphs_ascii;
}

const char *glyphs_level(const struct glyphs *glyphs, double share)
{
	return glyphs->levels[(int)fmin(fmax(share * GLYPH_LEVELS, 0), GLYPH_LEVELS - 1)];
}
