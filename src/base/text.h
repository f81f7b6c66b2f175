/* Keeps text from users and processes harmless: on a terminal, in JSON and in a spreadsheet. */
#pragma once

#include "base/mem.h"

#include <stdio.h>

/* A copy for the terminal: '?' stands for whatever the locale cannot print. Stops at a NUL. */
char *text_printable(const char *text, size_t length);
/* Writes a message the same way, keeping its line breaks. */
void text_put_lines(FILE *out, const char *text);
/* Columns that printable text takes. */
int text_width(const char *text);
/* Bytes of printable text that fit in so many columns. */
size_t text_fit(const char *text, int columns);

/* A valid UTF-8 copy in any locale: U+FFFD stands for each stray byte. Control characters stay. */
char *text_utf8(const char *text);
/*
 * For valid UTF-8: the code of the character at which it stands, if that is a control character or would reorder or
 * break the line; else 0. Either way *length gets its bytes.
 */
unsigned text_control_at(const char *text, size_t *length);
/* A JSON string with its quotes, or null. */
void text_put_json(FILE *out, const char *text);
/* One CSV field: quoted where needed, and led by ' where a spreadsheet would see a formula. */
void text_put_csv(FILE *out, const char *text, const char *separator);
/* For a cell of a Markdown table: on one line, and with nothing that marks it up. */
void text_put_markdown(FILE *out, const char *text);
/* For an element or a quoted attribute of HTML or SVG: printable in the locale, and with nothing that marks it up. */
void text_put_html(FILE *out, const char *text);
/* Appends the word as a POSIX shell would need it typed. */
void text_append_shell(char **line, const char *word);

/* Whole-string conversions in the C notation; false on anything else, or when out of range. */
bool text_to_u64(const char *text, int base, uint64_t *value);
bool text_to_double(const char *text, double *value);
/* Appends to a list like "a, b or c", which starts as NULL. */
void text_add_choice(char **list, const char *choice, bool is_last);
