#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <wchar.h>

/* Decodes one character in the thread's locale. A stray byte has length 1 and gives WEOF. */
static size_t decode(const char *text, size_t length, wint_t *character)
{
	mbstate_t state = { 0 };
	wchar_t wide = (unsigned char)*text;
	size_t used = wide < 0x80 ? 1 : mbrtowc(&wide, text, length, &state);
	bool valid = used >= 1 && used <= length && wide <= 0x10ffff;

	*character = valid ? (wint_t)wide : WEOF;
	return valid ? used : 1;
}

/* Marks that reorder the text round them, and so would move columns. */
static bool is_directional(wint_t c)
{
	return c == 0x061c || c == 0x200e || c == 0x200f || (c >= 0x202a && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

char *text_printable(const char *text, size_t length)
{
	length = strnlen(text, length);

	char *copy = mem_alloc(length + 1, 1), *end = copy;
	wint_t c;

	for (size_t at = 0, used; at < length; at += used) {
		used = decode(text + at, length - at, &c);
		/* A leading combining mark would join whatever stands before the text. */
		if (c == WEOF || is_directional(c) || wcwidth((wchar_t)c) < (at == 0 ? 1 : 0))
			*end++ = '?';
		else
			end = mempcpy(end, text + at, used);
	}
	return copy;
}

void text_put_lines(FILE *out, const char *text)
{
	do {
		size_t length = strcspn(text, "\n");
		char *line = text_printable(text, length);

		fprintf(out, "%s\n", line);
		free(line);
		text += length;
	} while (*text++);
}

static size_t measure(const char *text, int limit, int *width)
{
	size_t length = strlen(text), at = 0;
	wint_t c;

	for (*width = 0; at < length;) {
		size_t used = decode(text + at, length - at, &c);
		int columns = c == WEOF || c < 0x80 ? 1 : abs(wcwidth((wchar_t)c));

		if (columns > limit - *width)
			break;
		*width += columns;
		at += used;
	}
	return at;
}

int text_width(const char *text)
{
	int width;

	measure(text, INT_MAX, &width);
	return width;
}

size_t text_fit(const char *text, int columns)
{
	int width;

	return measure(text, columns, &width);
}

/* Bytes of the UTF-8 character at which the text stands, or 0. A system may have no locale in which to ask mbrtowc. */
static size_t utf8_length(const char *text)
{
	static const uint32_t least_code[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *byte = (const unsigned char *)text;
	size_t length = 0;

	while (*byte & (0x80 >> length))
		length++;
	if (length == 0)
		return 1;
	if (length == 1 || length >= ARRAY_SIZE(least_code))
		return 0;

	uint32_t code = *byte & (0x7f >> length);

	for (size_t i = 1; i < length; i++) {
		if ((byte[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (byte[i] & 0x3f);
	}

	bool is_surrogate = code >= 0xd800 && code <= 0xdfff;

	return code >= least_code[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

char *text_utf8(const char *text)
{
	char *copy = mem_alloc(strlen(text) + 1, 3), *end = copy;

	while (*text) {
		size_t length = utf8_length(text);

		end = length ? mempcpy(end, text, length) : stpcpy(end, "\xef\xbf\xbd");
		text += length ?: 1;
	}
	return copy;
}

unsigned text_control_at(const char *text, size_t *length)
{
	const unsigned char *byte = (const unsigned char *)text;
	unsigned code = *byte;

	*length = utf8_length(text) ?: 1;
	if (*length > 1)
		code &= 0x7fU >> *length;
	for (size_t i = 1; i < *length; i++)
		code = code << 6 | (byte[i] & 0x3f);

	bool is_separator = code == 0x2028 || code == 0x2029;

	return code < 0x20 || (code >= 0x7f && code < 0xa0) || is_directional(code) || is_separator ? code : 0;
}

/* Puts the character, or a question mark for a control character. Gives its length. */
static size_t put_harmless(FILE *out, const char *text)
{
	size_t length;

	if (text_control_at(text, &length))
		putc('?', out);
	else
		fwrite(text, 1, length, out);
	return length;
}

void text_put_json(FILE *out, const char *text)
{
	if (!text) {
		fputs("null", out);
		return;
	}

	char *valid = text_utf8(text);

	putc('"', out);
	for (size_t at = 0, length; valid[at]; at += length) {
		unsigned control = text_control_at(valid + at, &length);

		if (valid[at] == '"' || valid[at] == '\\')
			putc('\\', out);
		if (control)
			fprintf(out, "\\u%04x", control);
		else
			fwrite(valid + at, 1, length, out);
	}
	putc('"', out);
	free(valid);
}

void text_put_csv(FILE *out, const char *text, const char *separator)
{
	char *valid = text_utf8(text);
	char first = valid[strspn(valid, " ")];
	bool quoted = strpbrk(valid, "\",;") || strpbrk(valid, separator);

	if (quoted)
		putc('"', out);
	if (first && strchr("=+-@", first))
		putc('\'', out);
	for (const char *at = valid; *at; at += put_harmless(out, at))
		if (*at == '"')
			putc('"', out);
	if (quoted)
		putc('"', out);
	free(valid);
}

void text_put_html(FILE *out, const char *text)
{
	char *printable = text_printable(text, SIZE_MAX);

	for (const char *at = printable; *at; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(out, "&#%d;", *at);
		else
			putc(*at, out);
	}
	free(printable);
}

void text_put_markdown(FILE *out, const char *text)
{
	char *valid = text_utf8(text);

	for (const char *at = valid; *at; at += put_harmless(out, at)) {
		/* Between letters, an underscore is no emphasis. */
		if (strchr("\\`*[]<>|&~$@#!", *at) || (*at == '_' && (at == valid || !isalnum((unsigned char)at[-1]))))
			putc('\\', out);
	}
	free(valid);
}

void text_append_shell(char **line, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:=@%";
	const char *space = *line && **line ? " " : "";

	if (*word && !word[strspn(word, plain)]) {
		mem_append(line, "%s%s", space, word);
		return;
	}
	mem_append(line, "%s'", space);
	for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1)
		mem_append(line, "%.*s'\\''", (int)(quote - word), word);
	mem_append(line, "%s'", word);
}

bool text_to_u64(const char *text, int base, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, base);
	return isxdigit((unsigned char)*text) && end != text && !*end && !errno;
}

/* The program sets LC_CTYPE only, so numbers are read and written in the C notation everywhere. */
bool text_to_double(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return end != text && !*end && isfinite(*value);
}

void text_add_choice(char **list, const char *choice, bool is_last)
{
	if (*list)
		mem_append(list, is_last ? " or " : ", ");
	mem_append(list, "%s", choice);
}
