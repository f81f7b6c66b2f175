#include "cli/mode.h"

#include "cli/run.h"

static bool writes_counts(const struct output_format *format)
{
	return format->interval;
}

static bool writes_profile(const struct output_format *format)
{
	return format->profile;
}

static bool writes_sheet(const struct output_format *format)
{
	return format->sheet;
}

static bool writes_diagnosis(const struct output_format *format)
{
	return format->diagnosis;
}

static bool writes_list(const struct output_format *format)
{
	return format->list_entry;
}

const struct mode_row modes[MODES] = {
	[MODE_SCREEN] = { "the live screen", run_screen, OPERANDS_COMMAND, NULL, false },
	[MODE_BATCH] = { "batch mode", run_batch, OPERANDS_COMMAND, writes_counts, false },
	[MODE_PROFILE] = { "--profile in batch mode", run_batch, OPERANDS_COMMAND, writes_profile, false },
	[MODE_RUNS] = { "repeated runs", run_repeated, OPERANDS_COMMANDS, writes_sheet, false },
	[MODE_REPLAY_SCREEN] = { "--replay on the screen", run_screen, OPERANDS_NONE, NULL, true },
	[MODE_REPLAY_BATCH] = { "--replay in batch mode", run_batch, OPERANDS_NONE, writes_counts, true },
	[MODE_REPLAY_PROFILE] = { "--replay --profile in batch mode", run_batch, OPERANDS_NONE, writes_profile, true },
	[MODE_DIFF_SCREEN] = { "--diff on the screen", run_diff, OPERANDS_RECORDINGS, NULL, true },
	[MODE_DIFF_BATCH] = { "--diff in batch mode", run_diff, OPERANDS_RECORDINGS, writes_sheet, true },
	[MODE_EXPLAIN] = { "--explain", run_explain, OPERANDS_COMMAND, writes_diagnosis, false },
	[MODE_LIST] = { "--list", run_list, OPERANDS_PATTERN, writes_list, false },
	[MODE_HELP] = { "--help", run_help, OPERANDS_NONE, NULL, false },
	[MODE_VERSION] = { "--version", run_version, OPERANDS_NONE, NULL, false },
};
