/* Findings in batch output. */
#pragma once

#include "base/json.h"
#include "finding/findings.h"

#define FINDINGS_PRINTED 5

/* What the command that shows more has to repeat of this run. The texts are quoted for a shell, and may be NULL. */
struct rerun {
	const char *replay;  /* the options that choose the recording and its part */
	const char *command; /* that was launched as the scope */
};

/* The findings of a report's frame, for a format to write. */
struct findings_output {
	const struct findings *findings;
	const struct hot_functions *functions; /* or NULL */
	struct rerun rerun;
};

/* To be freed. */
char *findings_next_command(const struct findings_output *output, const struct report *report,
                            const struct finding *finding);
/* `width` is 0 where lines may have any length. */
void findings_print(FILE *out, const struct findings_output *output, const struct report *report, int width);
void findings_put_json(struct json *json, const struct findings_output *output, const struct report *report);
