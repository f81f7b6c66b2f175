/* Finds the samples and the readings that may have some of what was counted across a suspend. */
#pragma once

#include "sample/attach.h"

/* The times are on the samples' clock. */
struct suspend_watch {
	bool spoils_counts; /* for the user to set, once the events are open */
	/* suspend_clock(), as of checked_at and before each of the last two readings: */
	int64_t clock_at_check, clock_at_read, clock_at_earlier_read;
	uint64_t checked_at;
	uint64_t found_at; /* soon after the latest suspend; or 0 */
};

void suspend_watch_init(struct suspend_watch *watch);
/* By the same rule as for counts, in source/shared/suspend_gap.c. */
bool suspend_spoils_counts(const struct attach *attach);
/* Whether the time between the sample and the one before it may hold a suspend. */
bool suspend_watch_spans(struct suspend_watch *watch, const struct charge *charge);
/* Before the groups' totals are read, and after: whether their changes span a suspend. */
void suspend_watch_begin_read(struct suspend_watch *watch);
bool suspend_watch_spoilt_read(const struct suspend_watch *watch);
