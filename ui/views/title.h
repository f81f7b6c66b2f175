/* The first line: what is being counted, and how. */
#pragma once

#include "ui/state.h"

enum title_need {
	NEED_LITTLE,
	NEED_SOME,
	NEED_MUCH,
	NEED_ALWAYS, /* without it the numbers would be misread */
};

phrases title_begin(void);
/* Where in a run, or in a recording, the screen is. */
void title_add_position(const struct ui *ui, phrases *list);
/* The scope, and whether only user mode is counted. */
void title_add_scope(phrases *list, const char *before, const char *scope, const struct layout *layout);
void title_add_interval(phrases *list, uint64_t interval_ns);
/* Fits the phrases in the line and frees them. With `has_clock`, the time of the interval on show ends it. */
void title_finish(const struct ui *ui, phrases *list, bool has_clock, struct line *line);
size_t cpus_of_type(const struct frame *frame, int type);
