/* An output format: what it needs of a run, and how it writes each thing that a mode can give it. */
#pragma once

#include "base/output_file.h"
#include "event/listing.h"
#include "profile/profiler.h"

struct diagnosis;
struct diff;
struct findings_output;
struct sheet;

enum format_trait {
	FORMAT_SUMS_UP = 1 << 0, /* it is one document for the whole run */
	/* It wants every interval as well as their sum, all that a recording has, and counts beside a profile. */
	FORMAT_NEEDS_DETAILS = 1 << 1,
	FORMAT_IS_HANDED_OVER = 1 << 2, /* so it has whole command lines only with --command-lines */
	FORMAT_IS_DATA = 1 << 3,        /* it has all that the frames do, command lines too */
	FORMAT_IS_POLLED = 1 << 4,      /* others read the file at any time */
	FORMAT_IS_UTF8 = 1 << 5,        /* whatever the terminal can show */
	FORMAT_IS_BINARY = 1 << 6,
	FORMAT_HAS_FINDINGS = 1 << 7, /* without being asked */
	FORMAT_FOLDS_ROWS = 1 << 8,
	/* The options that it obeys: */
	FORMAT_RANKS_ROWS = 1 << 9,
	FORMAT_ARRANGES_TYPES = 1 << 10,
	FORMAT_ADDS_LINES = 1 << 11,
	FORMAT_CHOOSES_MEMBER = 1 << 12,
	FORMAT_HAS_SEPARATOR = 1 << 13,
	FORMAT_ADDS_DETAILS = 1 << 14, /* and findings */
};

/* The texts are borrowed, and NULL when not given. */
struct output_options {
	const struct output_format *format;
	const char *path, *separator;
	const char *hybrid, *sort, *member;
	uint64_t top; /* 0: all rows */
	int td_level;
	bool summary, fold, lines, command_lines, details, why;
};

/* What a format writes to during one run. */
struct output {
	const struct output_options *options;
	struct output_file *file;
	FILE *out;                              /* its stream */
	bool is_open_ended;                     /* the run goes on until it is interrupted */
	bool has_written;                       /* any counts, or any entry of a list */
	bool needs_flush;                       /* set by the format */
	notices remarks;                        /* added by the format, for stderr */
	void *state;                            /* the format's */
	const struct findings_output *findings; /* while a total is written that is to have them; else NULL */
};

/* How a run came about, and ended. */
struct run_facts {
	const char *recorded_by; /* the command line that made the recording; or NULL */
	const char *made_by;
	const notices *problems;
};

/* Any operation may be NULL. A mode is refused where the one that it needs is. */
struct output_format {
	const char *name;
	unsigned traits;

	/* Batch mode, in this order. Reports may be changed. */
	void (*start)(struct output *output);
	void (*interval)(struct output *output, struct report *report);
	/* With --summary or FORMAT_SUMS_UP: the sum of the intervals, for each stretch that has the same groups. */
	void (*total)(struct output *output, struct report *report);
	/* `member` counts through the whole layout. */
	void (*profile)(struct output *output, struct profiler *profiler, const struct profile_snapshot *snapshot,
	                int member);
	/* While needs_flush is set, whenever no frame is at hand. The file is committed after it. */
	void (*flush)(struct output *output);
	void (*finish)(struct output *output, const struct run_facts *facts); /* unless writing has failed */
	void (*close)(struct output *output);

	void (*sheet)(struct output *output, const struct sheet *sheet); /* repeated runs, and --diff */
	void (*profile_diff)(struct output *output, const struct diff *diff,
	                     const struct sheet *sheet); /* else `sheet` */
	void (*diagnosis)(FILE *out, const struct diagnosis *diagnosis);
	/* For each line of --list. `described` is the description with all that is known of the entry here. */
	void (*list_entry)(struct output *output, const struct listing_entry *entry, const char *described, bool opens);
};

/* The first is the default. Ends with NULL. */
extern const struct output_format *const output_formats[];

/* With spaces between; to be freed. */
char *output_format_names(void);
/* Drops and orders rows as --sort and --top say. */
void output_rank(const struct output *output, struct report *report);

static inline bool output_has_trait(const struct output_options *options, enum format_trait trait)
{
	return options->format->traits & trait;
}

/* Whether there is one record for the whole run. */
static inline bool output_sums_up(const struct output_options *options)
{
	return options->summary || options->why || output_has_trait(options, FORMAT_SUMS_UP);
}
