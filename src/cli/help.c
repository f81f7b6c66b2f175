/* -h, --help in its forms, and --version. */
#include "base/linkage.h"
#include "cli/option_table.h"
#include "cli/run.h"
#include "table/line.h"

#include <ctype.h>

#define PAGE_WIDTH 80
#define TEXT_INDENT 8

static const char usage[] = "usage: grouptop [options] [-- command...]\n";

static const char conventions[] =
	"An option that the chosen mode does not use is refused. A long option may be shortened "
	"while it stays unambiguous. -h shows the common jobs.";

static const char common_jobs[] = "top for perf event groups. On the screen, ? lists the keys and q quits.\n"
				  "\n"
				  "  grouptop                                   the machine, live\n"
				  "  grouptop --why -p 4312                     what holds it up, in sentences\n"
				  "  grouptop -e '<cycles,instructions>'        your own group of events\n"
				  "  grouptop -P cache -p 4312                  one process, with a preset\n"
				  "  grouptop -P waits -p postgres              where its threads' time goes\n"
				  "  grouptop --view cpu                        a row for each CPU\n"
				  "  grouptop --profile -p 4312                 the functions that it runs\n"
				  "  grouptop --summary -- make                 a command's totals\n"
				  "  grouptop --format json -n 5                five intervals, for a script\n"
				  "  grouptop --compare './old' './new'         did it get faster?\n"
				  "  grouptop --record night.rec                watch, and keep every interval\n"
				  "  grouptop --replay night.rec                look at them later\n"
				  "  grouptop --list cache                      search this machine's events\n"
				  "  grouptop --explain                         what can be counted here, and why\n"
				  "\n"
				  "grouptop --help describes every option. See also 'man grouptop', and the manual\n"
				  "in share/doc/grouptop/docs.\n";

/* "-e, --event LIST"; to be freed. */
static char *spell_forms(const struct option_row *row)
{
	char *forms = row->letter ? mem_printf("-%c", row->letter) : NULL;

	if (row->name)
		mem_append(&forms, "%s--%s", forms ? ", " : "", row->name);
	if (row->other_name)
		mem_append(&forms, ", --%s", row->other_name);
	return forms;
}

/* With spaces between; to be freed. Empty where there are none. */
static char *words_of(const struct option_row *row)
{
	return row->completion == COMPLETE_FORMAT ? output_format_names() : mem_strdup(row->words ?: "");
}

/* All that there is to say of it, in sentences; to be freed. */
static char *describe(const struct option_row *row)
{
	char *text = mem_printf("%c%s.", toupper((unsigned char)*row->help), row->help + 1);

	if (row->completion == COMPLETE_CHOICE || row->completion == COMPLETE_FORMAT) {
		char *words = words_of(row);

		mem_append(&text, " %s is one of:", row->argument);
		for (char *rest = words, *word; (word = strsep(&rest, " "));)
			mem_append(&text, " %s%s", word, rest ? "," : ".");
		free(words);
	}
	if (row->details)
		mem_append(&text, " %s", row->details);
	if (row->is_repeatable)
		mem_append(&text, " Repeatable.");
	return text;
}

static void put_wrapped(const char *text, int indent)
{
	lines wrapped = { 0 };

	lines_wrap(&wrapped, STYLE_PLAIN, text, PAGE_WIDTH - 1 - indent, 0);
	vec_each(line, &wrapped)
		printf("%*s%s\n", indent, "", line_text(line));
	lines_free(&wrapped);
}

static void print_full(const struct option_row *row)
{
	if (row->heading) {
		printf("\n%s:\n", row->heading);
		if (row->details)
			put_wrapped(row->details, 2);
		return;
	}

	char *forms = spell_forms(row), *text = describe(row);

	printf("  %s%s%s\n", forms, row->argument ? " " : "", row->argument ?: "");
	put_wrapped(text, TEXT_INDENT);
	free(text);
	free(forms);
}

static void put_roff(const char *text)
{
	for (; *text; text++) {
		if (*text == '-')
			fputs("\\-", stdout);
		else if (*text == '\'')
			fputs("\\(aq", stdout);
		else
			putchar(*text);
	}
}

/* roff wants each sentence on a line of its own, and mandoc each line short once it has its escapes. */
static void put_roff_paragraph(const char *text)
{
	for (const char *sentence = text; *sentence; sentence += strspn(sentence, " ")) {
		const char *end = strstr(sentence, ". ");
		char *copy = mem_strndup(sentence, end ? (size_t)(end + 1 - sentence) : strlen(sentence));
		lines wrapped = { 0 };

		lines_wrap(&wrapped, STYLE_PLAIN, copy, 3 * PAGE_WIDTH / 4, 0);
		vec_each(line, &wrapped) {
			put_roff(line_text(line));
			putchar('\n');
		}
		sentence += strlen(copy);
		lines_free(&wrapped);
		free(copy);
	}
}

static void print_man(const struct option_row *row)
{
	if (row->heading) {
		printf(".SS %s\n", row->heading);
		put_roff_paragraph(row->details ?: "");
		return;
	}

	char *forms = spell_forms(row), *text = describe(row);

	fputs(row->argument ? ".TP\n.BI \"" : ".TP\n.B \"", stdout);
	put_roff(forms);
	if (row->argument)
		printf(" \" %s\n", row->argument);
	else
		fputs("\"\n", stdout);
	put_roff_paragraph(text);
	free(text);
	free(forms);
}

/* With tabs between: its forms; "many" or "once"; "required", "optional" or "none"; what to offer; words; the help. */
static void print_completion(const struct option_row *row)
{
	static const char *const offers[] = {
		[COMPLETE_NOTHING] = "words", [COMPLETE_CHOICE] = "words",        [COMPLETE_FILE] = "file",
		[COMPLETE_FOLDER] = "folder", [COMPLETE_EVENT] = "event",         [COMPLETE_METRIC] = "metric",
		[COMPLETE_PRESET] = "preset", [COMPLETE_PROCESS] = "process",     [COMPLETE_USER] = "user",
		[COMPLETE_CGROUP] = "cgroup", [COMPLETE_CORE_TYPE] = "core-type", [COMPLETE_FORMAT] = "words",
	};

	if (row->heading)
		return;

	char *forms = spell_forms(row), *words = words_of(row);
	const char *argument = row->argument ? "required" : "none";

	if (row->argument && *row->argument == '[')
		argument = "optional";
	printf("%s\t%s\t%s\t%s\t%s\t%s\n", forms, row->is_repeatable ? "many" : "once", argument,
	       offers[row->completion], *words ? words : "-", row->help);
	free(words);
	free(forms);
}

int run_help(struct options *options)
{
	static void (*const printers[])(const struct option_row *) = {
		[HELP_FULL] = print_full, [HELP_MAN] = print_man, [HELP_COMPLETION] = print_completion
	};

	if (options->help_form == HELP_BRIEF)
		printf("%s%s", usage, common_jobs);
	if (options->help_form == HELP_FULL) {
		fputs(usage, stdout);
		put_wrapped(conventions, 0);
	}
	if (options->help_form == HELP_MAN)
		put_roff_paragraph(conventions);
	for (size_t i = 0; options->help_form != HELP_BRIEF && i < option_count; i++)
		printers[options->help_form](&option_table[i]);
	return run_flush_output(stdout, options);
}

int run_version(struct options *options)
{
	static const char *const optional[] = { HAVE_BPF ? " libbpf" : "", HAVE_DW ? " libdw" : "",
		                                HAVE_IBERTY ? " libiberty" : "" };

	printf("grouptop %s\nbuilt with: ncursesw libpfm4 libcap inih zlib libzstd json-c", VERSION);
	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		fputs(optional[i], stdout);
	puts(linkage_is_static ? ", linked statically" : "");
	return run_flush_output(stdout, options);
}
