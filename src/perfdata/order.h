/* perf writes one CPU's ring after another. This puts the records back in the order of their times. */
#pragma once

#include "base/mem.h"

#include <linux/perf_event.h>

struct queued_record {
	uint64_t time, serial;
	size_t event;
	struct perf_event_header *record;
};

typedef void record_visit(void *context, const struct queued_record *queued);

/* Zeroed but for the first two, it is empty. */
struct record_order {
	record_visit *visit;
	void *context;
	VEC(struct queued_record) queue;
	size_t bytes;
	uint64_t serial;
	uint64_t latest, latest_of_last_round;
};

/* Copies the record. Once too many wait, the older half is handed on. */
void order_add(struct record_order *order, const struct perf_event_header *record, size_t event, uint64_t time);
void order_finish_round(struct record_order *order);
/* Hands on the rest, and frees it. */
void order_finish(struct record_order *order);
