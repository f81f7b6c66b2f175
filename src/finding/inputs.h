/* What the names in a rule's formulas stand for: members, metrics, and the variables that only rules have. */
#pragma once

#include "finding/analysis.h"

/* Why a value is not known. */
enum lack {
	LACK_NONE, /* it is known; or there is nothing to know, as of the IPC of a thread that did not run */
	LACK_NOT_COUNTED,
	LACK_PERMISSION,
	LACK_CAUSES, /* of waits */
	LACK_CERTAINTY,
	LACK_REASONS, /* the kernel does not tell why the thread was blocked */
};

struct input_value {
	struct bounds bounds;
	enum lack lack;
	enum lack partial_by; /* why it leaves out some of the row's time, if it does */
};

/* A name, looked up once for all rows of a report. */
struct rule_input {
	const char *name;
	int member;                      /* or -1 */
	const struct metric *metric;     /* or NULL */
	const struct variable *variable; /* or NULL */
};

struct rule_input input_find(const struct report *report, const char *name);
struct input_value input_value(const struct analysis *analysis, const struct row *row, const struct rule_input *input);
/* Offers every name that input_find knows. */
void input_suggest(const struct report *report, struct suggestion *suggestion);

/* The first member of a kind. */
struct input_value input_of_kind(const struct analysis *analysis, const struct row *row, enum member_kind kind);
/* In nanoseconds: how long a thread or a process existed within the interval, or else the whole interval. */
struct bounds input_life(const struct analysis *analysis, const struct row *row);

/* variables.c */
struct variable {
	const char *name;
	struct input_value (*value)(const struct analysis *analysis, const struct row *row);
};

/* Ends with a NULL name. */
extern const struct variable rule_variables[];
