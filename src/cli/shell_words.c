#include "cli/shell_words.h"

#include <ctype.h>
#include <wordexp.h>

/* POSIX's reserved words, and the commands that only a shell can carry out. */
static bool is_the_shells(const char *word)
{
	static const char words[] =
		" ! case for if until while . : break continue eval exec exit export readonly return set"
		" shift times trap unset alias bg cd command fc fg getopts hash jobs local read source type"
		" ulimit umask unalias wait ";
	char *spaced = mem_printf(" %s ", word);
	bool is_listed = strstr(words, spaced);

	free(spaced);
	return is_listed;
}

/* wordexp knows no comments, and would give grouptop's own for $0, $$ and their like. */
static bool has_shell_syntax(const char *text)
{
	bool in_single = false, in_double = false;

	for (; *text; text++) {
		if (*text == '\\' && !in_single && text[1]) {
			text++;
		} else if (*text == '\'' && !in_double) {
			in_single = !in_single;
		} else if (*text == '"' && !in_single) {
			in_double = !in_double;
		} else if (!in_single && (*text == '`' || (*text == '#' && !in_double))) {
			return true;
		} else if (*text == '$' && !in_single) {
			char first = text[text[1] == '{' ? 2 : 1];

			if (first && (isdigit((unsigned char)first) || strchr("@*#?-$!(", first)))
				return true;
		}
	}
	return false;
}

bool shell_words_split(const char *text, strings *argv)
{
	wordexp_t words;

	if (has_shell_syntax(text) || wordexp(text, &words, WRDE_NOCMD))
		return false;
	for (size_t i = 0; i < words.we_wordc; i++)
		strings_add(argv, words.we_wordv[i]);
	wordfree(&words);
	return argv->n && !strchr(argv->at[0], '=') && !is_the_shells(argv->at[0]);
}
