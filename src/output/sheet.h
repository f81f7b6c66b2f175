/* A sheet in each format that has one. */
#pragma once

#include "table/sheet.h"

#include <stdio.h>

/* It is coloured if it goes to a terminal. */
void sheet_print_text(FILE *out, const struct sheet *sheet);
void sheet_print_markdown(FILE *out, const struct sheet *sheet);
void sheet_print_json(FILE *out, const struct sheet *sheet);
/* A line for each subject and result. */
void sheet_print_csv(FILE *out, const struct sheet *sheet, const char *separator);
