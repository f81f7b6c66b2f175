/* What batch mode's counts and its profile share. */
#pragma once

#include "cli/run.h"
#include "monitor/monitor.h"
#include "profile/hot_functions.h"

struct batch {
	const struct options *options;
	const struct output_format *format;
	struct monitor *monitor;
	struct output output; /* it has no file when only a recording is written */
	int status;           /* of a failure to write */
	struct frame *sum;
	struct hot_functions *functions; /* in the intervals of that sum; or NULL */
	notices said;

	bool has_profile, profile_is_due;     /* ever; and of intervals that are not written yet */
	bool is_damaged;                      /* a recorded profile made no sense */
	unsigned profile_states[MEMBERS_MAX]; /* of all intervals so far */

	notices inexact; /* for --strict */
	bool has_judged; /* any count at all */
};

/* After the format has written something: flushes the stream, and says the format's remarks. */
void batch_after_writing(struct batch *batch);
/* For --strict: a member's state over the whole run. */
void batch_judge(struct batch *batch, const struct member *member, enum count_state state);

/* batch_findings.c. Whether the output has findings; and the total, written with them. */
bool batch_wants_findings(const struct options *options);
void batch_write_with_findings(struct batch *batch, struct report *report);

/* batch_profile.c. After each tick of a live profile, or with each frame of a replay. */
void batch_take_profile(struct batch *batch);
/* At the end of the run. */
void batch_finish_profile(struct batch *batch);
