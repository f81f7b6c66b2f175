/* A run as one HTML file, with inline SVG, no scripts and nothing to fetch. The locale must be one of UTF-8. */
#pragma once

#include "profile/profiler.h"

#include <stdio.h>

struct html;

/* Borrowed, and any may be NULL. */
struct html_options {
	const char *hybrid, *sort;
	uint64_t top;       /* 0: the default */
	bool command_lines; /* else each is cut down to its program and input file */
};

struct html *html_new(struct html_options options);
/* For the charts. */
void html_add_interval(struct html *html, const struct report *report);
struct findings_output;
/* Those of the sum that comes next. */
void html_add_findings(struct html *html, const struct findings_output *findings, const struct report *report);
/* The sum of the intervals since the last: their charts, table, top-down tree and waits. It drops rows. */
void html_add_totals(struct html *html, struct report *report);
/* Flame graphs as wide as this member, through the whole layout, and in other groups as their leaders. */
void html_add_profile(struct html *html, struct profiler *profiler, int member);
/* The command lines that made the recording, which may be NULL, and the report. */
void html_print(struct html *html, FILE *out, const char *recorded_by, const char *made_by, const notices *remarks);
struct diff;
struct sheet;
/* A page of its own, for a diff of profiles. */
void html_print_diff(FILE *out, const struct diff *diff, const struct sheet *sheet);
void html_free(struct html *html);
