/* The command line. */
#pragma once

#include "cli/mode.h"
#include "compare/budget.h"
#include "monitor/settings.h"

/* Of repeated runs. */
struct repetition {
	uint64_t runs; /* 0: until the intervals are tight, or the time is spent */
	uint64_t warmup, max_ns;
	bool compares, ignores_failure, avoids_multiplexing, shows_output;
	const char *baseline;
	budgets budgets;
};

enum help_form {
	HELP_FULL,
	HELP_BRIEF,
	HELP_MAN,
	HELP_COMPLETION,
};

/* What options can ask for, from which the mode is resolved. */
enum request {
	ASKS_BATCH = 1 << 0,
	ASKS_RUNS = 1 << 1,
	ASKS_DIFF = 1 << 2,
	ASKS_EXPLAIN = 1 << 3,
	ASKS_LIST = 1 << 4,
	ASKS_HELP = 1 << 5,
	ASKS_VERSION = 1 << 6,
	ASKS_PROFILE = 1 << 7,
};

struct given_option {
	const struct option_row *row;
	const char *argument; /* or NULL */
	char flag[64];        /* as it was typed */
};

struct options {
	enum mode mode;
	struct settings settings;
	struct output_options output;
	struct repetition repetition;
	bool strict, format_given;
	enum help_form help_form;
	VEC(const char *) operands; /* the commands of --compare, the recordings of --diff, or the pattern of --list */
	unsigned requests;
	VEC(struct given_option) given;
	notices remarks; /* on what is allowed, but may not do what was meant */
};

/* Every failure is the user's mistake. The options borrow from argv, and are to be freed either way. */
int options_parse(struct options *options, int argc, char **argv, struct error *error);
/* By its long name. */
bool options_has(const struct options *options, const char *name);
/* --diff or --compare, with a profile. */
bool options_compare_profiles(const struct options *options);
/* Whether the recording goes to stdout. */
bool options_stream_recording(const struct options *options);
/* Whether -o names a file, and not stdout. */
bool options_write_file(const struct options *options);
/* With --record -, and for a replay that is saved with no word of an output. */
bool options_write_only_recording(const struct options *options);
void options_free(struct options *options);

/* option_checks.c. Once the mode is resolved: refuses whatever it would not use, or could not do safely. */
int options_check(const struct options *options, struct error *error);
