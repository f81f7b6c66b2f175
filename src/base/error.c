#include "base/error.h"

#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#define CONTEXT_BYTES 36
#define MARKED_BYTES 60

int error_set(struct error *error, int code, const char *format, ...)
{
	struct error fresh = { .suggestion = "" };
	va_list args;

	va_start(args, format);
	vsnprintf(fresh.text, sizeof(fresh.text), format, args);
	va_end(args);
	*error = fresh;
	return -code;
}

void error_point(struct error *error, const char *input, size_t offset, size_t length, const char *hint)
{
	size_t size = strlen(input);

	offset = MIN(offset, size);
	length = MIN(MIN(length, size - offset), MARKED_BYTES);

	size_t start = offset > CONTEXT_BYTES ? offset - CONTEXT_BYTES : 0;
	size_t end = MIN(size, offset + length + CONTEXT_BYTES);
	char *before = text_printable(input + start, offset - start);
	char *marked = text_printable(input + offset, length);
	char *after = text_printable(input + offset + length, end - offset - length);
	const char *cut = start ? "..." : "";
	char line[4 * MARKED_BYTES + 1] = "^";

	for (size_t i = 1; i < MIN((size_t)text_width(marked), sizeof(line) - 1); i++)
		line[i] = '~';
	error_set(error, 0, "%s\n  %s%s%s%s%s\n  %*s%s%s%s", error->text, cut, before, marked, after,
	          end < size ? "..." : "", text_width(cut) + text_width(before), "", line, hint ? " " : "",
	          hint ? hint : "");
	free(before);
	free(marked);
	free(after);
}

/* Edits, a swap of neighbours being one, without regard to case. Both words are shorter than a suggestion. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][sizeof(((struct suggestion *)0)->best)] = { { 0 } };

	for (size_t i = 0; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *second = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b_length; j++) {
			if (i == 0 || j == 0) {
				row[j] = i + j;
				continue;
			}
			bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);

			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], second[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
	size_t typed = strlen(suggestion->word), length = strlen(name), limit = 1 + typed / 4;

	if (MAX(typed, length) >= sizeof(suggestion->best) || MAX(typed, length) - MIN(typed, length) > limit)
		return;

	size_t distance = edit_distance(suggestion->word, typed, name, length);

	if (distance <= limit && (!suggestion->best[0] || distance < suggestion->distance)) {
		memcpy(suggestion->best, name, length + 1);
		suggestion->distance = distance;
	}
}

void error_suggest(struct error *error, const char *input, size_t offset, size_t length,
                   const struct suggestion *suggestion, const char *otherwise)
{
	char *question = *suggestion->best ? mem_printf("did you mean '%s'?", suggestion->best) : NULL;

	error_point(error, input, offset, length, question ?: otherwise);
	memcpy(error->suggestion, suggestion->best, SUGGESTION_SIZE);
	free(question);
}
