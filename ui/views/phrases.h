/* A line of short phrases, of which the least needed are left out until the rest fit. */
#pragma once

#include "table/line.h"

#define PHRASE_GAP 2

struct phrase {
	char *text; /* printable */
	enum style style;
	int need; /* the higher, the longer it stays */
	const void *tag;
};

typedef VEC(struct phrase) phrases;

struct phrase *phrases_add(phrases *list, int need, enum style style, const char *format, ...) PRINTF(4);
/* Keeps one at the least. */
void phrases_fit(phrases *list, int width);
/* Fits them in the rest of the line, appends them, and frees them. */
void phrases_put(phrases *list, struct line *line, int width);
void phrases_free(phrases *list);
