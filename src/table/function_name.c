#include "table/function_name.h"

#include "base/text.h"

#include <ctype.h>

/* Not so in "operator<", "(anonymous namespace)", or Rust's "<T as Trait>". */
static bool opens_list(const char *name, const char *at)
{
	size_t keyword = strlen("operator");

	if ((size_t)(at - name) >= keyword && strncmp(at - keyword, "operator", keyword) == 0)
		return false;
	return at > name &&
	       (isalnum((unsigned char)at[-1]) || strchr("_>)]<=+-*/![", at[-1]) || (*at == '<' && at[-1] == ':'));
}

/* The bracket that closes this one, or NULL. */
static const char *find_end(const char *at, const char brackets[2])
{
	for (int depth = 0; *at; at++) {
		depth += (*at == brackets[0]) - (*at == brackets[1] && at[-1] != '-');
		if (!depth)
			return at;
	}
	return NULL;
}

/* Empties the lists; with `kept`, only those that are within another. */
static char *collapse(const char *name, const char brackets[2], bool kept, const char *cut)
{
	char *text = mem_alloc(strlen(name) + 1, 1), *out = text;
	const char *outer_end = NULL;

	for (const char *at = name; *at; at++) {
		const char *end = *at == brackets[0] && opens_list(name, at) ? find_end(at, brackets) : NULL;

		*out++ = *at;
		if (end && kept && !(outer_end && at < outer_end)) {
			outer_end = end;
		} else if (end && (size_t)(end - at) > strlen(cut) + 1) {
			out = stpcpy(out, cut);
			at = end - 1;
		}
	}
	return text;
}

char *function_name_shorten(const char *name, int width, const char *cut)
{
	static const struct {
		const char *brackets;
		bool kept;
	} steps[] = { { "<>", true }, { "<>", false }, { "()", false } };
	char *text = text_printable(name, SIZE_MAX);

	if (!strstr(text, "::") && !strchr(text, '<'))
		return text;
	for (size_t i = 0; i < ARRAY_SIZE(steps) && text_width(text) > width; i++) {
		char *shorter = collapse(text, steps[i].brackets, steps[i].kept, cut);

		free(text);
		text = shorter;
	}

	int excess = text_width(text) - width;

	if (excess > 0 && width > text_width(cut) && strstr(text, "::")) {
		char *end = mem_printf("%s%s", cut, text + text_fit(text, excess + text_width(cut)));

		free(text);
		text = end;
	}
	return text;
}
