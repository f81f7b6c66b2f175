#include "table/command.h"

#include "base/mem.h"
#include "base/text.h"

#include <ctype.h>

#define EXTENSION_MAX 5

static const char *last_part(const char *word)
{
	const char *slash = memrchr(word, '/', strcspn(word, " "));

	return slash && slash[1] && slash[1] != ' ' ? slash + 1 : word;
}

/* A name with an extension, unless that is of what a compiler writes or loads. */
static bool is_input_file(const char *word)
{
	static const char *const others[] = { "o", "d", "s", "so", "res" };
	const char *name = last_part(word), *end = strchrnul(name, ' '),
		   *dot = memrchr(name, '.', (size_t)(end - name));

	if (*word == '-' || !dot || dot == name || !isalpha((unsigned char)dot[1]) || end - dot > EXTENSION_MAX + 1)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (strlen(others[i]) == (size_t)(end - dot - 1) && strncmp(dot + 1, others[i], strlen(others[i])) == 0)
			return false;
	return true;
}

char *command_shorten(const char *command, int width, const struct glyphs *glyphs)
{
	char *whole = text_printable(*command == '/' || *command == '.' ? last_part(command) : command, SIZE_MAX);
	const char *first = strchr(whole, ' '), *file = first;

	while (file && !is_input_file(file + 1))
		file = strchr(file + 1, ' ');
	if (!file || text_width(whole) <= width || (int)(strchrnul(file + 1, ' ') - whole) < width)
		return whole;

	const char *name = last_part(file + 1);
	char *shorter =
		mem_printf("%.*s %s%s", (int)(first - whole), whole, name == first + 1 ? "" : glyphs->cut, name);

	free(whole);
	return shorter;
}
