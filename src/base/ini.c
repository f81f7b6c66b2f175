#include "base/ini.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ini.h>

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
