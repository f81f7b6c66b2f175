/* Shares sets of events out among few groups, each set whole in one of them where a group can hold it. */
#pragma once

#include "base/mem.h"

typedef VEC(int) event_ids;

struct event_set {
	event_ids events;
	int level; /* of the top-down tree, where it should never multiplex; else 0 */
};

typedef VEC(struct event_set) event_sets;
typedef VEC(event_ids) bins;

/* Says what fits in one group. Events are numbered from 0. */
struct bin_judge {
	void *context;
	int n_events;
	const bool *needs_slots;                       /* by event: it is `slots`, or read out of it */
	void (*start)(void *context, bool with_slots); /* an empty group */
	/* Adds them all, or else none. */
	bool (*add)(void *context, const event_ids *events);
};

/*
 * An event is in several bins only where that keeps a set together. Where there must be several and sets have levels,
 * the first bin may be one that runs beside each of the others: *is_pinned says so.
 */
bins bins_pack(const event_sets *sets, const struct bin_judge *judge, bool *is_pinned);
bool event_ids_has(const event_ids *ids, int id);
void event_sets_free(event_sets *sets);
void bins_free(bins *all);
