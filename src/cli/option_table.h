/* One row for each option. Parsing, the checks, the help, the man page and the completions all go by it. */
#pragma once

#include "cli/options.h"

struct option_row;
struct requirement;

/* `argument` is NULL where the option has none. */
typedef int option_setter(struct options *options, const struct option_row *row, const char *argument,
                          struct error *error);

/* What a shell offers for an argument, beside the row's words. */
enum completion {
	COMPLETE_NOTHING,
	COMPLETE_CHOICE, /* it can be nothing but one of those */
	COMPLETE_FILE,
	COMPLETE_FOLDER,
	COMPLETE_EVENT,
	COMPLETE_METRIC,
	COMPLETE_PRESET,
	COMPLETE_PROCESS,
	COMPLETE_USER,
	COMPLETE_CGROUP,
	COMPLETE_CORE_TYPE,
	COMPLETE_FORMAT,
};

struct option_row {
	const char *heading; /* begins a section of the help; such a row has nothing else but details */
	char letter;
	const char *name, *other_name; /* the long forms */
	const char *argument;          /* its name; NULL: none. In brackets: optional */
	unsigned modes;
	const struct requirement *requires;
	unsigned asks; /* enum request */

	option_setter *set; /* may be NULL */
	size_t field;       /* in struct options, for the setters that several rows share */
	uint64_t most;      /* of a number */
	const char *means;  /* in place of an argument, for another spelling of an option that has one */

	const char *help;    /* a phrase */
	const char *details; /* sentences; may be NULL */
	const char *advice;  /* for where it is refused; may be NULL */
	bool is_repeatable;
	bool samples;            /* it asks for a profile, or says how one is sampled */
	const char *if_repeated; /* advice, where the last of several leaves out an input or an output */
	enum completion completion;
	const char *words; /* that the argument can be, with spaces between */
};

extern const struct option_row option_table[];
extern const size_t option_count;

/* "-p", or with no letter "--view"; to be freed. */
char *option_flag(const struct option_row *row);
