/* The program's modes. Each prints its own errors and returns the exit status. */
#pragma once

#include "base/output_file.h"
#include "cli/options.h"

#include <stdio.h>

enum exit_status {
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_NOT_STRICT = 3,
	EXIT_OVER_BUDGET = 4,
};

int run_batch(struct options *options);
int run_screen(struct options *options);
int run_repeated(struct options *options);
int run_diff(struct options *options);
int run_explain(struct options *options);
int run_list(struct options *options);
int run_help(struct options *options);
int run_version(struct options *options);

/* Prints "grouptop: " and the text. */
void run_tell(const char *text);
/* The same for an error. Returns EXIT_USAGE for -EINVAL, else EXIT_FAILED. */
int run_fail(int code, const struct error *error);
/* Prints those notices that are not yet in `said`, and adds them to it. */
void run_say(const notices *list, notices *said);
/* Opens the -o file, or stdout. A document is written once. Close it either way. */
int run_open_output(struct output *output, const struct options *options, bool is_document, struct error *error);
/* Both give 0, or the status to exit with: 141 for a closed pipe, else 1 with a message. */
int run_flush_output(FILE *out, const struct options *options);
int run_commit_output(struct output *output, const struct options *options);
void run_close_output(struct output *output);
