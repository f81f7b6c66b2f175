/* A time in a run as users type it: seconds from the start, m:ss, or a time of day. */
#pragma once

#include "base/error.h"

/* The run that it is a time in. */
struct run_span {
	uint64_t wall_ns; /* its start, from the epoch */
	uint64_t end_ns;  /* from the start; 0 while that is not known */
	/* In a folder, which has the same time of day on many days: */
	bool is_folder;
	double near_ns;     /* it is the day's that is nearest to this, which may be outside the run */
	bool is_after_near; /* or the first after it */
};

struct time_spec {
	double ns;     /* from the start, and perhaps outside the run; NaN if the text is no time */
	bool is_clock; /* it was taken for a time of day, in the local time zone */
};

/* Seconds from "90", "1:30" or "0:01:30"; NaN from anything else. */
double time_spec_seconds(const char *text);
/*
 * Also "14:05:30", "2026-12-30 14:05" and "2026-12-30". Two numbers are m:ss and three a time of day, unless only the
 * other reading falls within the run. In a folder both are a time of day.
 */
struct time_spec time_spec_parse(const char *text, struct run_span run);
