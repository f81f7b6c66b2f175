/* Reads the command line by the table of options, and resolves its mode. */
#include "cli/options.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/option_habits.h"
#include "cli/option_setters.h"
#include "machine/privilege.h"
#include "perfdata/file.h"
#include "symbol/kallsyms.h"

#include <errno.h>
#include <getopt.h>
#include <unistd.h>

#define STREAM_PATIENCE_MS 200
#define WHY_NS (5 * NS_PER_SECOND)

/* getopt_long gives a letter as itself, and a long option as this plus its row. */
#define FIRST_LONG_ID 256

struct grammar {
	char *letters;
	VEC(struct option) words;
};

static int option_takes(const struct option_row *row)
{
	if (!row->argument)
		return no_argument;
	return *row->argument == '[' ? optional_argument : required_argument;
}

static struct grammar grammar_new(void)
{
	/* The first word that is no option starts the command. */
	struct grammar grammar = { .letters = mem_strdup("+:") };

	for (const struct option_row *row = option_table; row < option_table + option_count; row++) {
		int takes = option_takes(row), id = FIRST_LONG_ID + (int)(row - option_table);

		if (row->name)
			*vec_push(&grammar.words) = (struct option){ row->name, takes, NULL, id };
		if (row->other_name)
			*vec_push(&grammar.words) = (struct option){ row->other_name, takes, NULL, id };
		if (row->letter)
			mem_append(&grammar.letters, "%c%s", row->letter, takes ? ":" : "");
	}
	(void)vec_push(&grammar.words);
	return grammar;
}

/* NULL for an id that is no option's. */
static const struct option_row *row_of(int id)
{
	if (id >= FIRST_LONG_ID)
		return &option_table[id - FIRST_LONG_ID];
	for (size_t i = 0; id && i < option_count; i++)
		if (option_table[i].letter == id)
			return &option_table[i];
	return NULL;
}

static struct given_option option_in(const char *word, int id)
{
	struct given_option given = { .row = row_of(id), .argument = optarg, .flag = { '-', (char)id } };

	if (strncmp(word, "--", 2) == 0)
		snprintf(given.flag, sizeof(given.flag), "%.*s", (int)strcspn(word, "="), word);
	return given;
}

/* For an option that comes before --profile, or a short form of it. */
static bool mentions_profile(char *const *words)
{
	for (; *words && strcmp(*words, "--") != 0; words++)
		if (strlen(*words) >= strlen("--pro") && strncmp(*words, "--profile", strlen(*words)) == 0)
			return true;
	return false;
}

static int refuse_lack_of_argument(const struct given_option *given, struct error *error)
{
	const char *more = "";

	if (given->row->letter == 'd')
		more = ": seconds\n  For perf stat's -d, use -P cache.";
	else if (given->row->letter == 'j')
		more = "\n  For perf stat's -j, use --format json.";
	return error_set(error, EINVAL, "%s needs an argument%s", given->flag, more);
}

static int refuse_unknown(const struct given_option *given, const struct grammar *grammar, bool for_profile,
                          struct error *error)
{
	const char *flag = given->flag, *advice = habits_equivalent(flag, for_profile);
	struct suggestion suggestion = { .word = flag + 2 };
	char *completions = NULL;

	for (const struct option *word = grammar->words.at; flag[1] == '-' && flag[2] && word->name; word++) {
		suggestion_offer(&suggestion, word->name);
		if (strstr(word->name, flag + 2) == word->name)
			mem_append(&completions, "%s--%s", completions ? " or " : "", word->name);
	}
	if (advice)
		error_set(error, EINVAL, "%s is another tool's option; in grouptop, %s", flag, advice);
	else if (given->row)
		error_set(error, EINVAL, "%s takes no argument", flag);
	else if (completions)
		error_set(error, EINVAL, "%s could be %s", flag, completions);
	else if (suggestion.best[0])
		error_set(error, EINVAL, "unknown option %s; did you mean --%s?", flag, suggestion.best);
	else
		error_set(error, EINVAL, "unknown option %s; --help lists them", flag);
	free(completions);
	return -EINVAL;
}

static bool is_event(const char *word, const struct settings *settings)
{
	struct machine *machine;
	struct plan plan = { 0 };
	struct error ignored;

	if (machine_open(&machine, settings->live.root ?: "/", &ignored) < 0)
		return false;

	bool known = plan_add(&plan, machine, &(struct plan_request){ .events = word }, &ignored) == 0;

	plan_free(&plan);
	machine_close(machine);
	return known;
}

/* For the first word of a command with no -- before it, which may be a slip. */
static int check_bare_command(const struct options *options, const char *word, struct error *error)
{
	const struct given_option *last = options->given.n ? &options->given.at[options->given.n - 1] : NULL;

	if (last && last->row->letter == 'e' && is_event(word, &options->settings))
		return error_set(error, EINVAL,
		                 "'%s' is an event, not a command\n  The shell takes braces apart, so quote "
		                 "the group: -e '{%s,%s}'",
		                 word, last->argument, word);
	return habits_check_command(word, last ? last->flag : NULL, error);
}

static int take_option(struct options *options, const struct given_option *given, struct error *error)
{
	const struct option_row *row = given->row;

	habits_check_option(options, given);
	*vec_push(&options->given) = *given;
	options->requests |= row->asks;
	return row->set ? row->set(options, row, row->means ?: given->argument, error) : 0;
}

static bool takes_operands(const struct options *options)
{
	return options->requests & (ASKS_DIFF | ASKS_LIST | ASKS_HELP) || options->repetition.compares;
}

/* Takes options up to the command, and returns where that starts. */
static int take_options(struct options *options, int argc, char **argv, const struct grammar *grammar,
                        struct error *error)
{
	opterr = 0;
	for (;;) {
		int before = optind, id = getopt_long(argc, argv, grammar->letters, grammar->words.at, NULL);
		bool at_bare_word = id == -1 && optind == before && optind < argc;

		if (at_bare_word && takes_operands(options)) {
			*vec_push(&options->operands) = argv[optind++];
			continue;
		}
		if (at_bare_word && check_bare_command(options, argv[optind], error) < 0)
			return -EINVAL;
		if (id == -1)
			return optind;

		struct given_option given = option_in(argv[before], id == '?' || id == ':' ? optopt : id);

		if (id == '?' || !given.row)
			return refuse_unknown(&given, grammar, mentions_profile(argv), error);
		if (id == ':')
			return refuse_lack_of_argument(&given, error);
		if (take_option(options, &given, error) < 0)
			return -EINVAL;
	}
}

bool options_has(const struct options *options, const char *name)
{
	vec_each(given, &options->given)
		if (given->row->name && strcmp(given->row->name, name) == 0)
			return true;
	return false;
}

bool options_compare_profiles(const struct options *options)
{
	return (options->requests & (ASKS_DIFF | ASKS_RUNS)) && options->settings.profile.kind;
}

bool options_stream_recording(const struct options *options)
{
	return options->settings.record.path && strcmp(options->settings.record.path, "-") == 0;
}

bool options_write_file(const struct options *options)
{
	return options->output.path && strcmp(options->output.path, "-") != 0;
}

bool options_write_only_recording(const struct options *options)
{
	const struct settings *settings = &options->settings;
	bool only_saves = settings->record.path && settings->replay.path && !options->format_given &&
	                  !options->output.path && !options->output.summary;

	return !options_write_file(options) && (options_stream_recording(options) || only_saves);
}

static bool has_screen(const struct options *options)
{
	const struct settings *settings = &options->settings;
	bool saves_replay = settings->record.path && settings->replay.path;

	return !(options->requests & (ASKS_BATCH | ASKS_RUNS)) && isatty(STDOUT_FILENO) && !saves_replay &&
	       !options_stream_recording(options);
}

static enum mode resolve_mode(const struct options *options)
{
	static const struct {
		enum request request;
		enum mode mode;
	} outright[] = { { ASKS_HELP, MODE_HELP },
		         { ASKS_VERSION, MODE_VERSION },
		         { ASKS_LIST, MODE_LIST },
		         { ASKS_EXPLAIN, MODE_EXPLAIN } };
	bool is_replay = options->settings.replay.path;

	for (size_t i = 0; i < ARRAY_SIZE(outright); i++)
		if (options->requests & outright[i].request)
			return outright[i].mode;
	if (options->requests & ASKS_DIFF)
		return has_screen(options) ? MODE_DIFF_SCREEN : MODE_DIFF_BATCH;
	if (options->requests & ASKS_RUNS)
		return MODE_RUNS;
	if (has_screen(options))
		return is_replay ? MODE_REPLAY_SCREEN : MODE_SCREEN;
	if ((options->requests & ASKS_PROFILE) && !options->output.why)
		return is_replay ? MODE_REPLAY_PROFILE : MODE_PROFILE;
	return is_replay ? MODE_REPLAY_BATCH : MODE_BATCH;
}

static enum child_output choose_command_output(const struct options *options)
{
	if ((options->requests & ASKS_RUNS) && !options->repetition.shows_output)
		return CHILD_QUIET;
	if (has_screen(options))
		return CHILD_CAPTURED;
	return options_write_file(options) && !options_stream_recording(options) ? CHILD_INHERITS : CHILD_TO_STDERR;
}

static bool discards_output(const struct options *options)
{
	return options_write_file(options) && strcmp(options->output.path, "/dev/null") == 0 && !options->strict;
}

/* By the options and not by the mode, since --explain speaks of the run that they would give without it. */
static struct needs resolve_needs(const struct options *options)
{
	const struct output_options *output = &options->output;
	bool details =
		(output_has_trait(output, FORMAT_NEEDS_DETAILS) || output->why) && !options_compare_profiles(options);
	bool repeats = options->requests & ASKS_RUNS;

	return (struct needs){
		.is_interactive = has_screen(options),
		.only_sum = (output->summary || repeats) && !details,
		.sums_profile = output_sums_up(output),
		.rows = ((output->fold || output->sort || output->top) && !repeats) || details,
		.details = details,
		.breakdown = output->details,
		.why = output->why,
		.repeats = repeats,
		.only_records =
			options->settings.record.path && !options->settings.replay.path && discards_output(options),
		.command_output = choose_command_output(options),
	};
}

/* With --topdown before --td-level, as perf has it, the tree stands for the preset. */
static void drop_topdown_preset(strings *presets)
{
	for (size_t i = presets->n; i--;) {
		if (strcmp(presets->at[i], TOPDOWN_PRESET) == 0) {
			free(presets->at[i]);
			vec_remove(presets, i);
		}
	}
}

/* perf's files are profiles, each shown whole unless -d cuts it up. The screen does not wait long for a stream. */
static void recognise_perf_data(struct options *options)
{
	struct settings *settings = &options->settings;
	const char *path = settings->replay.path;

	kallsyms_open_ahead();
	privilege_keep_only_files();
	settings->replay.is_perf_data =
		path && perf_file_recognise(path, has_screen(options) ? STREAM_PATIENCE_MS : -1);
	if (settings->replay.is_perf_data) {
		options->requests |= ASKS_PROFILE;
		options->output.summary |= !settings->interval_given && !settings->record.path;
	}
	vec_each(operand, &options->operands)
		options->requests |= perf_file_recognise(*operand, -1) ? ASKS_PROFILE : 0;
}

static void settle_folder(struct settings *settings)
{
	settings->record.is_folder = true;
	settings->record.keep.ns = settings->record.keep.ns ?: FOLDER_KEEP_NS;
	settings->record.keep.bytes = settings->record.keep.bytes ?: FOLDER_KEEP_BYTES;
	if (!settings->interval_given)
		settings->interval_ns = FOLDER_INTERVAL_NS;
}

/* Fills in what follows from the options together. */
static void settle(struct options *options)
{
	struct settings *settings = &options->settings;

	if ((settings->replay.path || (options->requests & ASKS_DIFF)) &&
	    !(options->requests & (ASKS_HELP | ASKS_VERSION)))
		recognise_perf_data(options);
	if (settings->record.path && record_is_folder_path(settings->record.path))
		settle_folder(settings);
	/* Two ranges of one recording. */
	if ((options->requests & ASKS_DIFF) && options->operands.n == 1 &&
	    (settings->replay.earlier_from || settings->replay.earlier_to)) {
		const char *path = options->operands.at[0];

		*vec_push(&options->operands) = path;
	}
	if ((options->requests & ASKS_PROFILE) && !settings->profile.kind)
		settings->profile.kind = &on_cpu_profile;
	if (settings->selection.td_level && options_has(options, "topdown"))
		drop_topdown_preset(&settings->selection.presets);
	if (options->output.why && !settings->iterations && !settings->command && !settings->replay.path)
		settings->iterations = (WHY_NS + settings->interval_ns - 1) / settings->interval_ns;
	options->mode = resolve_mode(options);
	options->output.hybrid = settings->hybrid;
	options->output.td_level = (int)settings->selection.td_level;
	settings->needs = resolve_needs(options);
}

int options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	struct settings *settings = &options->settings;
	struct grammar grammar = grammar_new();

	*options = (struct options){ .settings.interval_ns = NS_PER_SECOND, .output.format = output_formats[0] };
	for (int i = 0; i < argc; i++)
		text_append_shell(&settings->typed, i ? argv[i] : "grouptop");

	int command = take_options(options, argc, argv, &grammar, error);

	free(grammar.letters);
	vec_free(&grammar.words);
	if (command < 0)
		return command;
	while (takes_operands(options) && command < argc)
		*vec_push(&options->operands) = argv[command++];
	settings->command = command < argc ? argv + command : NULL;
	settle(options);
	if (options->mode == MODE_HELP || options->mode == MODE_VERSION)
		return 0;
	if (!settings->view_given)
		settings->view = settings_default_view(settings);
	if (options_check(options, error) < 0 || (!settings->replay.path && options_find_names(settings, error) < 0))
		return -EINVAL;
	return 0;
}

void options_free(struct options *options)
{
	settings_free(&options->settings);
	notices_free(&options->remarks);
	budgets_free(&options->repetition.budgets);
	vec_free(&options->operands);
	vec_free(&options->given);
}
