#include "cli/option_requirements.h"

static bool is_batch_profile(const struct options *options)
{
	return options->mode == MODE_PROFILE || options->mode == MODE_REPLAY_PROFILE;
}

/* The screen, and --explain, obey whatever a format may not. */
static bool obeys(const struct options *options, enum format_trait trait)
{
	return !modes[options->mode].can_write || options->mode == MODE_EXPLAIN ||
	       output_has_trait(&options->output, trait);
}

/* In text, --why writes no rows. */
static bool has_only_findings(const struct options *options)
{
	return options->output.why && options->output.format == output_formats[0];
}

static bool records_to_file(const struct options *options)
{
	return options->settings.record.path && !options->settings.record.is_folder;
}

static bool records_to_folder(const struct options *options)
{
	return options->settings.record.is_folder;
}

static bool has_command(const struct options *options)
{
	return options->settings.command || options->operands.n;
}

static bool has_counts(const struct options *options)
{
	if (options_compare_profiles(options))
		return options->mode == MODE_RUNS;
	return !is_batch_profile(options) || settings_stores_profile(&options->settings);
}

static bool has_no_profile(const struct options *options)
{
	return !options->settings.profile.kind;
}

static bool writes_profile(const struct options *options)
{
	return options->mode != MODE_REPLAY_BATCH || output_has_trait(&options->output, FORMAT_NEEDS_DETAILS);
}

static bool samples_selection(const struct options *options)
{
	return options->mode != MODE_PROFILE || !options->settings.profile.kind->event;
}

static bool has_profile_if_repeated(const struct options *options)
{
	return options->mode != MODE_RUNS || options->settings.profile.kind;
}

static bool has_two_commands_if_repeated(const struct options *options)
{
	return options->mode != MODE_RUNS || (options->repetition.compares && options->operands.n == 2);
}

static bool chooses_rate(const struct options *options)
{
	if (options->mode == MODE_RUNS)
		return options->settings.profile.kind && !options->settings.profile.kind->event;
	return samples_selection(options);
}

static bool uses_selection(const struct options *options)
{
	return samples_selection(options) || has_counts(options);
}

static bool ranks_rows(const struct options *options)
{
	if (options->mode == MODE_RUNS)
		return options->settings.profile.kind;
	if (is_batch_profile(options))
		return output_has_trait(&options->output, FORMAT_NEEDS_DETAILS);
	if (has_only_findings(options))
		return false;
	return options->mode == MODE_DIFF_BATCH || obeys(options, FORMAT_RANKS_ROWS);
}

static bool arranges_types(const struct options *options)
{
	return obeys(options, FORMAT_ARRANGES_TYPES) && !has_only_findings(options);
}

static bool is_handed_over(const struct options *options)
{
	return obeys(options, FORMAT_IS_HANDED_OVER);
}

static bool adds_lines(const struct options *options)
{
	return obeys(options, FORMAT_ADDS_LINES);
}

static bool adds_details(const struct options *options)
{
	return obeys(options, FORMAT_ADDS_DETAILS);
}

static bool chooses_member(const struct options *options)
{
	return obeys(options, FORMAT_CHOOSES_MEMBER);
}

static bool has_separator(const struct options *options)
{
	return obeys(options, FORMAT_HAS_SEPARATOR);
}

static bool has_open_number_of_runs(const struct options *options)
{
	return !options->repetition.runs || options->repetition.budgets.n;
}

static bool shows_formulas(const struct options *options)
{
	if (!options->settings.replay.path)
		return uses_selection(options);
	return !options_write_only_recording(options) &&
	       (options->output.format->interval || options->mode == MODE_REPLAY_SCREEN);
}

/* On the screen they can be typed later. */
static bool has_events(const struct options *options)
{
	return uses_selection(options) && (options->settings.selection.events.n || options->mode == MODE_SCREEN);
}

static bool may_use_bpf(const struct options *options)
{
	return has_counts(options) && options->settings.live.attribution != ATTRIBUTION_THREAD;
}

// clang-format off
const struct requirement
	needs_recorded_file = { .holds = records_to_file, .unless = "without --record FILE" },
	needs_folder = { .holds = records_to_folder, .unless = "without --record FOLDER/" },
	needs_command = { .holds = has_command, .unless = "without a command\n"
	                  "  It holds a command on a core type. To show just one, use --hybrid PMU." },
	needs_counts = { .holds = has_counts, .unless = "without --record or --format html, which count beside it" },
	needs_bpf = { .holds = may_use_bpf, .unless = "with --attribution thread, or where nothing is counted" },
	needs_no_profile = { .holds = has_no_profile, .unless = "with --profile" },
	needs_profile = { .holds = writes_profile, .unless = "without --profile", .is_of_output = true },
	needs_sampling = { .holds = chooses_rate, .unless = "with --off-cpu, which times every wait, or without --profile" },
	needs_profile_of_runs = { .holds = has_profile_if_repeated, .unless = "without --profile" },
	needs_two_commands = { .holds = has_two_commands_if_repeated, .unless = "unless --compare has two commands" },
	needs_selection = { .holds = uses_selection, .unless = "with --off-cpu, which counts nothing else" },
	needs_events = { .holds = has_events, .unless = "without -e, or with --off-cpu" },
	needs_formulas = { .holds = shows_formulas,
	                   .unless = "with --off-cpu, for folded stacks, or where a replay is only saved" },
	needs_ranking = { .holds = ranks_rows, .is_of_output = true,
	                  .unless = "for this output: it is for rows of counts, as text, CSV, JSON or HTML" },
	needs_table = { .holds = arranges_types, .is_of_output = true,
	                .unless = "in this format, which has each core type and their sum" },
	needs_document = { .holds = is_handed_over, .is_of_output = true,
	                   .unless = "in this format: it is for HTML and Markdown" },
	needs_source_lines = { .holds = adds_lines, .is_of_output = true,
	                       .unless = "in this format: it is for text and JSON" },
	needs_details = { .holds = adds_details, .is_of_output = true,
	                  .unless = "in this format: it is for text, JSON and HTML" },
	needs_stacks = { .holds = chooses_member, .is_of_output = true,
	                 .unless = "in this format: it is for folded stacks and HTML" },
	needs_csv = { .holds = has_separator, .unless = "in any format but CSV" },
	needs_open_runs = { .holds = has_open_number_of_runs,
	                    .unless = "where -r gives their number, and there is no budget" };
// clang-format on
