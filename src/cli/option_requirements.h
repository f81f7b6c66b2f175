/* What else must hold, beside the mode, for an option to take effect. */
#pragma once

#include "cli/options.h"

struct requirement {
	bool (*holds)(const struct options *options);
	const char *unless; /* ends "--x is not used by batch mode ..." */
	bool is_of_output;  /* it also takes an output beside the recording */
};

extern const struct requirement needs_recorded_file, needs_folder, needs_command, needs_counts, needs_no_profile,
	needs_profile, needs_sampling, needs_profile_of_runs, needs_two_commands, needs_selection, needs_ranking,
	needs_table, needs_document, needs_source_lines, needs_details, needs_stacks, needs_csv, needs_open_runs,
	needs_formulas, needs_events, needs_bpf;
