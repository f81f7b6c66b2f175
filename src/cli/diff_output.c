#include "cli/diff_output.h"

#include "table/sheet.h"

int diff_print(const struct diff *diff, struct output *output, const struct options *options)
{
	const struct output_format *format = options->output.format;
	struct sheet sheet = sheet_of_diff(diff, glyphs_for_locale());

	if (options->output.top)
		sheet.n_subjects = MIN(diff->rows.n, options->output.top + 1);
	if (format->sheet)
		format->sheet(output, &sheet);
	else
		format->profile_diff(output, diff, &sheet);
	return run_commit_output(output, options);
}

int diff_judge_strictly(const struct diff *diff)
{
	notices inexact = { 0 }, said = { 0 };

	for (size_t i = 0; i < diff->columns.n; i++) {
		for (int at = 0; at < 2; at++) {
			enum count_state state = diff->rows.at->cells[i].of[at].state;

			/* A metric may have no value though all its inputs were counted in full. */
			if (diff->columns.at[i].is_metric ? state == COUNT_SCALED : state != COUNT_COUNTED)
				notices_add(&inexact, NOTICE_PROBLEM, "--strict: %s is %s in %s (%s)",
				            diff->columns.at[i].name, count_state_name(state), diff->sides[at].path,
				            count_state_meaning(state));
		}
	}

	int status = inexact.n ? EXIT_NOT_STRICT : 0;

	run_say(&inexact, &said);
	notices_free(&inexact);
	notices_free(&said);
	return status;
}
