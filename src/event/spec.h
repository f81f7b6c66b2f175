/* The syntax of an -e list, taken apart. No name is looked up here. */
#pragma once

#include "base/error.h"

#define MODIFIER_LETTERS "ukhGHIpPDSWeb"

/* A stretch of the list's text, for errors to point at. */
struct span {
	size_t at, length;
};

/* key=value between slashes. */
struct term {
	char *key;
	char *value; /* without its quotes; NULL for a bare key */
	struct span span;
};

typedef VEC(struct term) terms;

struct modifiers {
	char letters[sizeof(MODIFIER_LETTERS) + 2]; /* each once, but p up to three times */
};

struct event_spec {
	char *text; /* all of it as typed, less white space */
	char *name; /* before any slash, less the modifiers: "cycles", "cpu", "sched:sched_switch", "mem:0x10/8:w" */
	struct span span, name_span;
	bool has_terms;
	terms terms;
	struct modifiers modifiers;
};

struct group_spec {
	bool braced;
	char *name;   /* before the brace, or NULL */
	char *suffix; /* after the brace as typed, with its colon; or NULL */
	struct span span;
	VEC(struct event_spec) events;
	struct modifiers modifiers;
	size_t leader; /* from :N, counted from 1; else 0 */
};

typedef VEC(struct group_spec) group_specs;

/* With as_group, the events outside braces form one group. On failure nothing is left to free. */
int spec_parse(group_specs *groups, const char *text, bool as_group, struct error *error);
void spec_free(group_specs *groups);
/* Its filter= term, or NULL. */
const struct term *spec_find_filter(const struct event_spec *event);
/* For --filter: replaces the list by one in which each tracepoint has that term. */
int spec_add_filter(char **list, const char *filter, struct error *error);
/* The terms in an alias file of sysfs. */
bool terms_parse(terms *list, const char *text);
void terms_free(terms *list);
/* Decimal, or hexadecimal after 0x; perf knows no octal. */
bool spec_number(const char *text, uint64_t *value);
/* uprobe:FILE:SYMBOL, or uretprobe:. */
bool spec_is_uprobe(const char *name);
/* Sets the error, and points at the span. Returns -EINVAL. */
int spec_fail(struct error *error, const char *text, struct span span, const char *hint, const char *format, ...)
	PRINTF(5);
/* Fails, naming the equivalent, if the event that starts here is written as for another tool; else 0. */
int spec_refuse_foreign(struct error *error, const char *text, size_t at);
