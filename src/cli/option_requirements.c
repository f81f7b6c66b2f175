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

static bool has_recording(const struct options *options)
{
	return options->settings.record.path;
}

static bool has_command(const struct options *options)
{
	return options->settings.command || options->operands.n;
}

static bool has_counts(const struct options *options)
{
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

static bool uses_selection(const struct options *options)
{
	return samples_selection(options) || has_counts(options);
}

static bool ranks_rows(const struct options *options)
{
	if (is_batch_profile(options))
		return output_has_trait(&options->output, FORMAT_NEEDS_DETAILS);
	return options->mode == MODE_DIFF_BATCH || obeys(options, FORMAT_RANKS_ROWS);
}

static bool arranges_types(const struct options *options)
{
	return obeys(options, FORMAT_ARRANGES_TYPES);
}

static bool is_handed_over(const struct options *options)
{
	return obeys(options, FORMAT_IS_HANDED_OVER);
}

static bool adds_lines(const struct options *options)
{
	return obeys(options, FORMAT_ADDS_LINES);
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

const struct requirement needs_recording = { has_recording, "without --record" };
const struct requirement needs_command = {
	has_command, "without a command\n  It holds a command on a core type. To show just one, use --hybrid PMU."
};
const struct requirement needs_counts = { has_counts, "without --record or --format html, which count beside it" };
const struct requirement needs_no_profile = { has_no_profile, "with --profile" };
const struct requirement needs_profile = { writes_profile, "without --profile" };
const struct requirement needs_sampling = { samples_selection, "with --off-cpu, which times every wait" };
const struct requirement needs_selection = { uses_selection, "with --off-cpu, which counts nothing else" };
const struct requirement needs_ranking = { ranks_rows, "in this format: it is for counts, as text, CSV, JSON or HTML" };
const struct requirement needs_table = { arranges_types, "in this format, which has each core type and their sum" };
const struct requirement needs_document = { is_handed_over, "in this format: it is for HTML and Markdown" };
const struct requirement needs_source_lines = { adds_lines, "in this format: it is for text and JSON" };
const struct requirement needs_stacks = { chooses_member, "in this format: it is for folded stacks and HTML" };
const struct requirement needs_csv = { has_separator, "in any format but CSV" };
const struct requirement needs_open_runs = { has_open_number_of_runs,
	                                     "where -r gives their number, and there is no budget" };
