#include "cli/run.h"

#include "base/text.h"

#include <errno.h>
#include <signal.h>

/* Notices that carry a figure keep changing. The first, which are the standing ones, are never forgotten. */
#define SAID_MAX 256

void run_tell(const char *text)
{
	fputs("grouptop: ", stderr);
	text_put_lines(stderr, text);
}

int run_fail(int code, const struct error *error)
{
	run_tell(error->text);
	return code == -EINVAL ? EXIT_USAGE : EXIT_FAILED;
}

void run_say(const notices *list, notices *said)
{
	vec_each(notice, list) {
		size_t before = said->n;

		notices_add(said, notice->level, "%s", notice->text);
		if (said->n > before)
			run_tell(notice->text);
		if (said->n > SAID_MAX) {
			free(said->at[SAID_MAX / 2].text);
			vec_remove(said, SAID_MAX / 2);
		}
	}
}

bool run_writes_file(const struct settings *settings)
{
	return settings->output && strcmp(settings->output, "-") != 0;
}

FILE *run_open_output(const struct settings *settings, struct error *error)
{
	FILE *out = run_writes_file(settings) ? fopen(settings->output, "we") : stdout;

	if (!out)
		error_set(error, EIO, "cannot write %s: %s", settings->output, strerror(errno));
	return out;
}

int run_flush_output(FILE *out, const struct settings *settings)
{
	struct error error;

	if (fflush(out) == 0 && !ferror(out))
		return 0;
	if (errno == EPIPE)
		return 128 + SIGPIPE;
	return run_fail(error_set(&error, EIO, "cannot write %s: %s",
	                          run_writes_file(settings) ? settings->output : "the output", strerror(errno)),
	                &error);
}
