/* One line of text being typed. */
#pragma once

#include "table/line.h"

/* Zeroed is empty. */
struct field {
	char *text;
	size_t cursor; /* in bytes */
};

const char *field_text(const struct field *field);
void field_set(struct field *field, const char *text);
/* False for a key that does not edit. */
bool field_edit(struct field *field, int key);
/* Appends the part round the cursor that fits before `width`, and gives the cursor's column. */
int field_draw(const struct field *field, struct line *line, int width);
void field_free(struct field *field);
