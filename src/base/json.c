#include "base/json.h"

#include "base/text.h"

#include <inttypes.h>

FILE *json_key(struct json *json, const char *key)
{
	if (json->needs_comma)
		putc(',', json->out);
	if (key)
		fprintf(json->out, "\"%s\":", key);
	json->needs_comma = true;
	return json->out;
}

void json_name(struct json *json, const char *text)
{
	json_text(json, NULL, text);
	putc(':', json->out);
	json->needs_comma = false;
}

void json_open(struct json *json, const char *key, char bracket)
{
	putc(bracket, json_key(json, key));
	json->depth++;
	json->needs_comma = false;
}

void json_close(struct json *json, char bracket)
{
	putc(bracket, json->out);
	json->needs_comma = --json->depth;
	if (!json->depth)
		putc('\n', json->out);
}

void json_text(struct json *json, const char *key, const char *text)
{
	text_put_json(json_key(json, key), text);
}

void json_texts(struct json *json, const char *key, const strings *list)
{
	json_open(json, key, '[');
	vec_each(text, list)
		json_text(json, NULL, *text);
	json_close(json, ']');
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	fprintf(json_key(json, key), "%" PRIu64, value);
}

void json_int_or_null(struct json *json, const char *key, bool known, int64_t value)
{
	fprintf(json_key(json, key), known ? "%" PRId64 : "null", value);
}

void json_bool(struct json *json, const char *key, bool value)
{
	fputs(value ? "true" : "false", json_key(json, key));
}
