/* The findings of a whole run, for --why and the HTML report. */
#include "cli/batch.h"

#include "base/text.h"
#include "output/findings.h"

bool batch_wants_findings(const struct options *options)
{
	return options->output.why || output_has_trait(&options->output, FORMAT_HAS_FINDINGS);
}

/* NULL unless a command is the scope. */
static char *command_to_repeat(const struct options *options)
{
	const struct settings *settings = &options->settings;
	char *line = NULL;

	if (!settings->command || scope_is_given(&settings->scope))
		return NULL;
	if (output_has_trait(&options->output, FORMAT_IS_HANDED_OVER) && !options->output.command_lines)
		return mem_strdup("COMMAND");
	for (char *const *word = settings->command; *word; word++)
		text_append_shell(&line, *word);
	return line;
}

void batch_write_with_findings(struct batch *batch, struct report *report)
{
	const struct settings *settings = &batch->options->settings;
	struct findings findings = findings_make(
		&(struct findings_request){ &settings->rules, report->frame, report->metrics, batch->functions });
	char *replay = settings_replay_options(settings), *command = command_to_repeat(batch->options);
	struct findings_output output = { &findings, batch->functions, { replay, command } };

	batch->output.findings = &output;
	batch->format->total(&batch->output, report);
	batch->output.findings = NULL;
	findings_free(&findings);
	free(replay);
	free(command);
}
