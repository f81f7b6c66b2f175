/* One table of options, for getopt and for --help. */
#pragma once

#include "cli/options.h"

/* Options with no letter. */
enum {
	OPTION_GROUP_READS = 256,
	OPTION_VIEW,
	OPTION_HYBRID,
	OPTION_FORMAT,
	OPTION_SUMMARY,
	OPTION_STRICT,
	OPTION_ATTRIBUTION,
	OPTION_BPF_ENTRIES,
	OPTION_EXPLAIN,
	OPTION_LIST,
	OPTION_RECORD,
	OPTION_REPLAY,
	OPTION_OVERWRITE,
	OPTION_PROFILE,
	OPTION_CALL_GRAPH,
	OPTION_MEMBER,
	OPTION_DEBUGINFOD,
	OPTION_KEYMAP,
	OPTION_SYSROOT,
	OPTION_PER_THREAD,
	OPTION_PER_CORE,
	OPTION_PER_SOCKET,
	OPTION_PER_NODE,
	OPTION_TOPDOWN,
};

struct option_entry {
	int id;               /* its letter, or one of the above; 0 for a heading of the help */
	const char *name;     /* the long form, or NULL */
	const char *argument; /* NULL: none. In brackets: optional */
	const char *help;     /* NULL: another spelling, left out of the help */
};

extern const struct option_entry option_table[];
extern const size_t option_count;

/* What to say of a perf stat flag that grouptop lacks; NULL if it is none. */
const char *option_perf_equivalent(const char *flag);

/* Takes one option's argument into the settings. */
int option_apply(struct options *options, int id, const char *argument, struct error *error);
