/* What a command line comes to. It has exactly one mode, and each option says which modes use it. */
#pragma once

#include "output/format.h"

struct options;

enum mode {
	MODE_SCREEN,
	MODE_BATCH,
	MODE_PROFILE,
	MODE_RUNS,
	MODE_REPLAY_SCREEN,
	MODE_REPLAY_BATCH,
	MODE_REPLAY_PROFILE,
	MODE_DIFF_SCREEN,
	MODE_DIFF_BATCH,
	MODE_EXPLAIN,
	MODE_LIST,
	/* These two take no notice of any other option. */
	MODE_HELP,
	MODE_VERSION,
	MODES,
};

/* What the words after the options are. */
enum operands {
	OPERANDS_NONE,
	OPERANDS_COMMAND,    /* which may be left out */
	OPERANDS_COMMANDS,   /* one; or with --compare several, each in quotes */
	OPERANDS_RECORDINGS, /* two */
	OPERANDS_PATTERN,    /* which may be left out */
};

struct mode_row {
	const char *name;                    /* follows "used by" */
	int (*run)(struct options *options); /* prints its own errors, and returns the exit status */
	enum operands operands;
	bool (*can_write)(const struct output_format *format); /* NULL: it has no use for a format */
	bool only_reads_files;                                 /* so it needs no capability but those for files */
};

extern const struct mode_row modes[MODES];

#define IN(mode) (1U << MODE_##mode)
