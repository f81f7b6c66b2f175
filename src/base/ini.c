#include "base/ini.h"

#include "base/builtin.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <strings.h>

#define EXTENSION ".ini"
#define BLANKS " \t\f\v"

struct reading {
	const char *rest;
	int line;
	bool failed;
	ini_visit *visit;
	void *context;
	struct error *error;
};

/* inih would drop it. */
static bool has_text_after_heading(const char *line)
{
	line += strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	line += strspn(line, BLANKS);

	const char *end = *line == '[' ? strchr(line, ']') : NULL;

	return end && !strchr("#;", end[1 + strspn(end + 1, BLANKS)]);
}

/* inih would cut a long line in two without a word, and does not tell its handler the line's number. */
static char *next_line(char *buffer, int size, void *stream)
{
	struct reading *reading = stream;
	size_t length = strcspn(reading->rest, "\r\n");

	if (!*reading->rest)
		return NULL;
	reading->line++;
	if (length >= (size_t)size) {
		error_set(reading->error, EINVAL, "the line is longer than %d bytes", size - 1);
		reading->failed = true;
		return NULL;
	}
	*(char *)mempcpy(buffer, reading->rest, length) = '\0';
	if (has_text_after_heading(buffer)) {
		error_set(reading->error, EINVAL, "a heading needs a line of its own");
		reading->failed = true;
		return NULL;
	}
	reading->rest += length;
	reading->rest += *reading->rest == '\r';
	reading->rest += *reading->rest == '\n';
	return buffer;
}

static int take_entry(void *stream, const char *section, const char *key, const char *value)
{
	struct reading *reading = stream;
	struct ini_entry entry = { section, key, value, reading->line };

	reading->failed = reading->visit(reading->context, &entry, reading->error) < 0;
	return !reading->failed;
}

int ini_read_text(const char *name, const char *text, ini_visit *visit, void *context, struct error *error)
{
	struct reading reading = { .rest = text, .visit = visit, .context = context, .error = error };

	ini_allow_multiline = false;
	ini_allow_inline_comments = false;
	ini_stop_on_first_error = true;
	ini_use_stack = false;
	ini_allow_realloc = false;
	ini_initial_alloc = ini_max_line = INI_LINE_MAX + 1;

	int stopped = ini_parse_stream(next_line, &reading, take_entry, &reading);

	if (!stopped && !reading.failed)
		return 0;
	return error_set(error, EINVAL, "%s:%d: %s", name, reading.line,
	                 reading.failed ? error->text : "expected 'name = value' or '[section]'");
}

int ini_read_file(const char *path, ini_visit *visit, void *context, struct error *error)
{
	char *text;
	ssize_t length = file_slurp(AT_FDCWD, path, INI_FILE_MAX, &text);
	int status;

	if (length == -EFBIG)
		return error_set(error, EINVAL, "%s: larger than %zu KiB", path, INI_FILE_MAX / 1024);
	if (length < 0)
		return error_set(error, length == -ENOENT ? ENOENT : EINVAL, "%s: %s", path, strerror((int)-length));
	if (strlen(text) < (size_t)length)
		status = error_set(error, EINVAL, "%s: holds NUL bytes, as UTF-16 does; save it as UTF-8", path);
	else
		status = ini_read_text(path, text, visit, context, error);
	free(text);
	return status;
}

char *ini_user_path(const char *relative)
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	if (config && *config == '/')
		return mem_printf("%s/grouptop/%s", config, relative);
	return home && *home ? mem_printf("%s/.config/grouptop/%s", home, relative) : NULL;
}

int ini_choose(const struct ini_entry *entry, const char *const *words, struct error *error)
{
	char *list = NULL;

	for (int i = 0; words[i]; i++)
		if (strcasecmp(entry->value, words[i]) == 0)
			return i;
	for (int i = 0; words[i]; i++)
		text_add_choice(&list, words[i], !words[i + 1]);
	error_set(error, EINVAL, "%s must be %s, not '%.80s'", entry->key, list, entry->value);
	free(list);
	return -EINVAL;
}

int ini_take_switch(bool *value, const struct ini_entry *entry, struct error *error)
{
	static const char *const words[] = { "no", "yes", "off", "on", "false", "true", "0", "1", NULL };
	int chosen = ini_choose(entry, words, error);

	if (chosen < 0)
		return error_set(error, EINVAL, "%s must be yes or no, not '%.80s'", entry->key, entry->value);
	*value = chosen % 2;
	return 0;
}

char *ini_name_of(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	size_t length = strlen(name), extension = strlen(EXTENSION);

	if (length > extension && strcasecmp(name + length - extension, EXTENSION) == 0)
		length -= extension;
	return mem_strndup(name, length);
}

static void add_name(strings *names, const char *file)
{
	char *stem = ini_name_of(file);
	bool wanted = strcmp(stem, file) != 0;

	vec_each(name, names)
		wanted = wanted && strcasecmp(*name, stem) != 0;
	if (wanted)
		strings_add(names, stem);
	free(stem);
}

static strings user_files(const char *folder)
{
	char *path = ini_user_path(folder);
	strings files = path ? folder_list(AT_FDCWD, path) : (strings){ 0 };

	free(path);
	return files;
}

static int compare_names(const void *a, const void *b)
{
	return strcasecmp(*(char *const *)a, *(char *const *)b);
}

strings ini_names(const char *folder)
{
	strings names = { 0 }, files = user_files(folder);

	for (const struct builtin *file = builtin_files; file->name; file++)
		if (strncmp(file->name, folder, strlen(folder)) == 0)
			add_name(&names, file->name);
	vec_each(file, &files)
		add_name(&names, *file);
	strings_free(&files);
	vec_sort(&names, compare_names);
	return names;
}

char *ini_find_user_file(const char *folder, const char *name)
{
	strings files = user_files(folder);
	char *wanted = mem_printf("%s" EXTENSION, name), *path = NULL;

	vec_each(file, &files) {
		if (!path && strcasecmp(*file, wanted) == 0) {
			path = ini_user_path(folder);
			mem_append(&path, "%s", *file);
		}
	}
	free(wanted);
	strings_free(&files);
	return path;
}

int ini_read_named(const char *folder, const char *name, char **file, ini_visit *visit, void *context,
                   struct error *error)
{
	*file = ini_find_user_file(folder, name);
	if (*file)
		return ini_read_file(*file, visit, context, error);
	*file = mem_printf("%s%s" EXTENSION, folder, name);

	const struct builtin *builtin = builtin_find(*file);

	return builtin ? ini_read_text(builtin->name, builtin->data, visit, context, error) : -ENOENT;
}
