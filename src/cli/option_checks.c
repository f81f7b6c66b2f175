/* Refuses a command line whose mode would ignore a part of it, or that would destroy one of its own inputs. */
#include "base/linkage.h"
#include "base/text.h"
#include "cli/option_requirements.h"
#include "cli/option_table.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static char *advice_for(const struct option_row *row)
{
	char *names = NULL;

	if (row->advice)
		return mem_strdup(row->advice);
	if (row->asks & (ASKS_EXPLAIN | ASKS_LIST | ASKS_DIFF))
		return mem_strdup("Run grouptop once for each.");
	for (enum mode mode = 0; mode < MODES; mode++)
		if (row->modes >> mode & 1)
			text_add_choice(&names, modes[mode].name, row->modes >> mode == 1);

	char *advice = mem_printf("It is for %s.", names);

	free(names);
	return advice;
}

/* --why takes a profile beside its counts, and so the options that say how to sample. */
static bool is_for_profile_of_why(const struct options *options, const struct option_row *row)
{
	return options->mode == MODE_BATCH && options->output.why && options->settings.profile.kind && row->samples;
}

static int check_use(const struct options *options, const struct given_option *given, struct error *error)
{
	const struct option_row *row = given->row;
	bool is_of_mode = (row->modes >> options->mode & 1) || is_for_profile_of_why(options, row);
	bool lacks_output = row->requires && row->requires->is_of_output && options_write_only_recording(options);

	if (is_of_mode && !lacks_output && (!row->requires || row->requires->holds(options)))
		return 0;

	char *flag = given->flag[1] == '-' ? mem_printf("--%s", row->name) : mem_strdup(given->flag);
	char *advice = advice_for(row);

	if (is_of_mode && lacks_output)
		error_set(error, EINVAL,
		          "%s is not used by %s when it writes only a recording\n  Give it when replaying that.", flag,
		          modes[options->mode].name);
	else if (is_of_mode)
		error_set(error, EINVAL, "%s is not used by %s %s", flag, modes[options->mode].name,
		          row->requires->unless);
	else
		error_set(error, EINVAL, "%s is not used by %s, and cannot go with it\n  %s", flag,
		          modes[options->mode].name, advice);
	free(advice);
	free(flag);
	return -EINVAL;
}

static int check_format(const struct options *options, struct error *error)
{
	const struct mode_row *mode = &modes[options->mode];
	const struct output_format *chosen = options->output.format;
	VEC(const char *) usable = { 0 };
	char *names = NULL;

	if (!mode->can_write || mode->can_write(chosen) || (chosen->profile_diff && options_compare_profiles(options)))
		return 0;
	for (const struct output_format *const *format = output_formats; *format; format++)
		if (mode->can_write(*format))
			*vec_push(&usable) = (*format)->name;
	for (size_t i = 0; i < usable.n; i++)
		text_add_choice(&names, usable.at[i], i + 1 == usable.n);
	error_set(error, EINVAL, "--format %s is not used by %s, which is written with --format %s", chosen->name,
	          mode->name, names);
	if (!chosen->interval)
		error_set(error, EINVAL, "%s\n  %s", error->text,
		          chosen->profile ? "It needs --profile." : "It is for -r, --compare and --diff.");
	vec_free(&usable);
	free(names);
	return -EINVAL;
}

static const char *find_fault_of_operands(const struct options *options)
{
	bool has_command = options->settings.command;

	switch (modes[options->mode].operands) {
	case OPERANDS_NONE:
		return has_command ? "--replay shows what was recorded, so it takes no command" : NULL;
	case OPERANDS_COMMANDS:
		if (options->repetition.compares && options->operands.n < 2)
			return "--compare takes two or more commands, each in quotes: --compare './old in.txt' './new "
			       "in.txt'";
		return options->repetition.compares || has_command ? NULL
		                                                   : "repeated runs need a command: -r 10 -- ./app";
	case OPERANDS_RECORDINGS:
		return options->operands.n == 2 ? NULL
		                                : "--diff takes two recordings: --diff before.rec after.rec\n"
		                                  "  For two ranges of one: --diff FOLDER --from 02:10 --to 02:20 "
		                                  "--from 03:10 --to 03:20";
	case OPERANDS_PATTERN:
		return options->operands.n > 1 || has_command ? "--list takes one pattern; quote it if it has wildcards"
		                                              : NULL;
	default:
		return NULL;
	}
}

/* "-" stands for this descriptor. */
static int stat_named(const char *path, int fd, struct stat *status)
{
	return strcmp(path, "-") == 0 ? fstat(fd, status) : stat(path, status);
}

/* Whether a path that is written names the same file as one that is read from, or written to, `other_fd`. */
static bool is_same_file(const char *written, const char *other, int other_fd)
{
	struct stat first, second;

	if (!written || !other)
		return false;
	if (stat_named(written, STDOUT_FILENO, &first) || stat_named(other, other_fd, &second))
		return strcmp(written, other) == 0;
	return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* Where batch output goes; NULL if nowhere. */
static const char *output_path(const struct options *options)
{
	if (options_write_file(options))
		return options->output.path;
	return options_stream_recording(options) ? NULL : "-";
}

/* Whether a path that is written names a file of a folder of recordings, and such a folder is in use. */
static bool is_of_folder(const struct options *options, const char *written)
{
	const struct settings *settings = &options->settings;
	bool has_folder =
		settings->record.is_folder || (settings->replay.path && record_is_folder_path(settings->replay.path));

	vec_each(operand, &options->operands)
		has_folder |= modes[options->mode].operands == OPERANDS_RECORDINGS && record_is_folder_path(*operand);
	return has_folder && written && record_is_folder_file_name(written) && access(written, F_OK) == 0;
}

static const char *find_danger_to_files(const struct options *options)
{
	const char *output = output_path(options), *record = options->settings.record.path,
		   *replay = options->settings.replay.path;
	bool destroys_recording =
		is_same_file(output, record, STDOUT_FILENO) || is_same_file(output, replay, STDIN_FILENO);
	bool runs_command = options->settings.command || options->mode == MODE_RUNS;

	vec_each(operand, &options->operands)
		destroys_recording |= modes[options->mode].operands == OPERANDS_RECORDINGS &&
		                      is_same_file(output, *operand, STDIN_FILENO);
	if (replay && options->settings.record.is_folder)
		return "a replay is saved as one file, and --record names a folder";
	if (is_same_file(record, replay, STDIN_FILENO) || is_of_folder(options, record))
		return "--record names the recording that is replayed, and would destroy it";
	if (destroys_recording || is_of_folder(options, output))
		return "-o names the recording itself, and would destroy it";
	if (runs_command && (is_same_file(output, "-", STDIN_FILENO) || is_same_file(record, "-", STDIN_FILENO)))
		return "the output names the file that is the command's input, and would destroy it";
	if (!output && options->format_given)
		return "--record - takes stdout, so --format needs -o FILE";
	return NULL;
}

static size_t times_given(const struct options *options, const char *name)
{
	size_t n = 0;

	vec_each(given, &options->given)
		n += given->row->name && strcmp(given->row->name, name) == 0;
	return n;
}

static const char *find_fault_of_values(const struct options *options)
{
	const struct settings *settings = &options->settings;
	size_t froms = times_given(options, "from"), tos = times_given(options, "to");

	if ((options->requests & ASKS_DIFF) && (MAX(froms, tos) > 2 || (froms && tos && froms != tos)))
		return "--diff takes --from and --to once, for both sides, or twice, for each in turn";
	if (settings->live.initial_delay_ms < 0 && !settings->live.control)
		return "-D -1 waits to be enabled, and so needs --control";
	if (options->output.fold && settings->view > VIEW_THREAD)
		return "--fold joins processes or threads: use it with --view process or --view thread";
	if (settings->profile.debuginfod && linkage_is_static)
		return "--debuginfod needs libdebuginfod, which a static grouptop cannot load\n"
		       "  Install the debug symbols, or use a grouptop from plain 'make'.";
	return NULL;
}

int options_check(const struct options *options, struct error *error)
{
	vec_each(given, &options->given)
		if (check_use(options, given, error) < 0)
			return -EINVAL;

	const char *fault = find_fault_of_operands(options) ?: find_danger_to_files(options);

	fault = fault ?: find_fault_of_values(options);
	return fault ? error_set(error, EINVAL, "%s", fault) : check_format(options, error);
}
