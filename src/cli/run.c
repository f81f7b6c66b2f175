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

/* A recording, and so its replay, has those of all processes. */
static bool holds_command_lines(const struct options *options)
{
	const struct settings *settings = &options->settings;

	if (output_has_trait(&options->output, FORMAT_IS_HANDED_OVER))
		return options->output.command_lines;
	return options->mode == MODE_RUNS ||
	       (output_has_trait(&options->output, FORMAT_IS_DATA) && (settings->record.path || settings->replay.path));
}

static const char *output_name(const struct options *options)
{
	return options_write_file(options) ? options->output.path : "the output";
}

int run_open_output(struct output *output, const struct options *options, bool is_document, struct error *error)
{
	unsigned flags = is_document ? OUTPUT_DOCUMENT : 0;

	if (holds_command_lines(options))
		flags |= OUTPUT_PRIVATE;
	if (output_has_trait(&options->output, FORMAT_IS_POLLED))
		flags |= OUTPUT_DOCUMENT | OUTPUT_IS_READ;
	if (output_has_trait(&options->output, FORMAT_IS_DATA))
		flags |= OUTPUT_IS_DATA;
	*output = (struct output){ .options = &options->output };

	int status = output_file_open(&output->file, options->output.path ?: "-", flags);

	if (status)
		return error_set(error, EIO, "cannot write %s: %s", output_name(options), output_file_strerror(status));
	if (output_has_trait(&options->output, FORMAT_IS_BINARY) && output_file_is_terminal(output->file))
		return error_set(error, EINVAL, "--format %s is binary, and the output is a terminal\n  Give -o FILE.",
		                 options->output.format->name);
	output->out = output_file_stream(output->file);
	return 0;
}

static int report_write(int failure, const struct options *options)
{
	struct error error;

	if (!failure)
		return 0;
	if (failure == EPIPE)
		return 128 + SIGPIPE;
	return run_fail(error_set(&error, EIO, "cannot write %s: %s", output_name(options), strerror(failure)), &error);
}

int run_flush_output(FILE *out, const struct options *options)
{
	if (fflush(out) == 0 && !ferror(out))
		return 0;
	return report_write(errno ?: EIO, options);
}

int run_commit_output(struct output *output, const struct options *options)
{
	return report_write(-output_file_commit(output->file), options);
}

void run_close_output(struct output *output)
{
	if (output->state)
		output->options->format->close(output);
	output_file_close(output->file);
	notices_free(&output->remarks);
}
