/* A preset's lines, as preset.c reads them and preset_apply.c uses them. */
#pragma once

#include "monitor/preset.h"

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
