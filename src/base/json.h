/* Writes JSON, and puts the commas and quotes in. A key is a plain literal, or NULL where there is none. */
#pragma once

#include "base/mem.h"

#include <stdio.h>

struct json {
	FILE *out;
	int depth;
	bool needs_comma;
};

/* With '{' or '['. Closing the outermost ends the line. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
/* Gives the stream, for the caller to write one value to. */
FILE *json_key(struct json *json, const char *key);
/* Any bytes as the key of the next value. */
void json_name(struct json *json, const char *text);

/* Any bytes; NULL is null. */
void json_text(struct json *json, const char *key, const char *text);
void json_texts(struct json *json, const char *key, const strings *list);
void json_uint(struct json *json, const char *key, uint64_t value);
void json_int_or_null(struct json *json, const char *key, bool known, int64_t value);
void json_bool(struct json *json, const char *key, bool value);
