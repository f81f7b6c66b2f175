/* Presets: ready groups and formulas, from INI files that are built in or in the user's configuration folder. */
#pragma once

#include "metric/metric.h"

enum section_kind {
	SECTION_COMMON, /* before the first heading, or under [preset] */
	SECTION_CORE,
	SECTION_VENDOR,
	SECTION_CPU,
	SECTION_SYSFS,
	SECTION_HAS,
	SECTION_OTHERWISE,
};

struct preset_events {
	char *text;
	int line;
	bool is_optional; /* passed over, without a word, where the machine does not know them */
};

struct preset_section {
	enum section_kind kind;
	char *argument;
	char *help, *reason; /* or NULL */
	VEC(struct preset_events) events;
	metric_defs metrics;
	VEC(int) metric_lines;
};

struct preset_body {
	char *file;      /* for messages */
	char *reference; /* the name or path that it was loaded by */
	bool is_builtin;
	VEC(struct preset_section) sections;
};

/* The patterns of a SECTION_CPU. */
strings preset_section_cpus(const struct preset_section *section);

struct preset {
	char *name, *title;
	struct preset_body *body;
};

/* The user's presets and the built-in ones, sorted. */
strings preset_names(void);
/* Fails unless it is a path, or one of those. */
int preset_check_name(const char *name, struct error *error);
/* By name, or by path if it has a slash. */
int preset_load(struct preset *preset, const char *name, struct error *error);
/*
 * Appends the groups and metrics of those sections that fit this machine, and to `wanted` the vendors' metrics that
 * they name. A mistake names the file and line.
 */
int preset_apply(const struct preset *preset, const struct machine *machine, struct plan *plan, metric_defs *defs,
                 strings *wanted, struct error *error);
/* A few lines on how to read it on this machine, to be freed. With no machine, those that hold everywhere. */
char *preset_help(const struct preset *preset, const struct machine *machine);
/* The name of a preset that gives a formula for this metric, to be freed; or NULL. */
char *preset_with_metric(const char *metric);
bool preset_has_metric(const char *metric);
void preset_free(struct preset *preset);
