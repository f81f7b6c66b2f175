/* What import.c, intervals.c, records.c and samples.c share. */
#pragma once

#include "perfdata/groups.h"
#include "perfdata/order.h"
#include "perfdata/tasks.h"
#include "profile/stored.h"
#include "record/record.h"

struct perf_import {
	const char *path;
	struct record_writer *writer;
	struct error *error;
	int status;
	struct perf_facts facts;
	struct perf_groups groups; /* with no layout until the first record is taken */
	char *command;             /* that perf started; or NULL */

	struct profile profile;
	struct streams streams;
	struct recorded_tasks tasks;
	bool is_foreign;      /* its registers are of another architecture */
	bool was_overwritten; /* the rings dropped old records without counting them */
	char *kernel_anchor;
	struct build_id kernel_id;

	/* Times are on the samples' clock. */
	uint64_t wanted_ns, interval_ns; /* the first may be 0 */
	uint64_t start, latest, lost_at;
	uint64_t written_ns; /* from the start to that of the frame under way */
	struct frame *frame;
	struct profile_tally tally;
	uint64_t samples, unreadable;
	uint64_t lost_by_rings, lost_by_events, lost_told;
	notices standing;
};

/* intervals.c. Ends those before this time, which is 0 where a record has none. */
void intervals_reach(struct perf_import *import, uint64_t time);
void intervals_finish(struct perf_import *import);

/* records.c. Which event a record is of, and its time. False if it makes no sense. */
bool records_identify(struct perf_import *import, const struct perf_event_header *record, size_t *event,
                      uint64_t *time);
/* Any but a sample. */
void records_take(struct perf_import *import, const struct queued_record *queued);

/* samples.c */
void samples_take(struct perf_import *import, const struct queued_record *queued);
