/* One line of printable text in styled spans. The screen gives the styles colours; batch output ignores them. */
#pragma once

#include "base/mem.h"
#include "table/glyphs.h"

#define HEAT_LEVELS 5

enum style {
	STYLE_PLAIN,
	STYLE_DIM,
	STYLE_STRONG,
	STYLE_ACCENT,
	STYLE_GOOD,
	STYLE_WARN,
	STYLE_BAD,
	STYLE_ESTIMATE,
	STYLE_HEADER,
	STYLE_SORTED,
	STYLE_SELECTED,
	STYLE_REVERSE,
	STYLE_HEAT,                             /* the coldest of HEAT_LEVELS */
	STYLE_FLAME = STYLE_HEAT + HEAT_LEVELS, /* the same, as backgrounds */
	STYLE_COUNT = STYLE_FLAME + HEAT_LEVELS,
};

enum align {
	ALIGN_RIGHT,
	ALIGN_LEFT,
};

struct span {
	size_t end; /* in bytes; it starts where the one before ends */
	enum style style;
};

/* Zeroed is empty. */
struct line {
	char *text;
	size_t length, room;
	int width;
	VEC(struct span) spans;
};

typedef VEC(struct line) lines;

/* The text may be any bytes: what cannot be printed becomes '?'. */
void line_add(struct line *line, enum style style, const char *text);
void line_addf(struct line *line, enum style style, const char *format, ...) PRINTF(3);
/* Takes exactly `width` columns: padded, or cut with a mark. */
void line_add_field(struct line *line, enum style style, const char *text, int width, enum align align,
                    const struct glyphs *glyphs);
/* Adds spaces up to this width. */
void line_pad(struct line *line, enum style style, int width);
/* Cuts it to a width at a space, so that no number loses digits. */
void line_clip_words(struct line *line, int width);
/* Gives every span one style. */
void line_restyle(struct line *line, enum style style);
const char *line_text(const struct line *line);
/* Empties it, and keeps its memory. */
void line_clear(struct line *line);
void line_free(struct line *line);

/* Appends text broken at spaces and line breaks. Lines that continue a broken one are indented by `hang`. */
void lines_wrap(lines *list, enum style style, const char *text, int width, int hang);
void lines_free(lines *list);
