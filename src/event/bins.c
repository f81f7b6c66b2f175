/* Greedy: a bin starts with the largest set that is left, and takes on whichever set adds the fewest events to it. */
#include "event/bins.h"

/* A pinned group keeps so many counters from all others, at most. */
#define PINNED_COUNTERS_MAX 2

struct item {
	event_ids events;
	bool needs_slots;
	bool is_piece; /* of a set that no group holds: any copy of it will do */
	bool is_placed;
	bool is_refused; /* by the bin that is being filled */
};

struct packing {
	const struct bin_judge *judge;
	const event_ids *pinned;
	VEC(struct item) items;
	bins bins;
};

bool event_ids_has(const event_ids *ids, int id)
{
	vec_each(each, ids)
		if (*each == id)
			return true;
	return false;
}

static event_ids without(const event_ids *events, const event_ids *others)
{
	event_ids rest = { 0 };

	vec_each(event, events)
		if (!event_ids_has(others, *event))
			*vec_push(&rest) = *event;
	return rest;
}

static size_t count_missing(const event_ids *events, const event_ids *bin)
{
	size_t n = 0;

	vec_each(event, events)
		n += !event_ids_has(bin, *event);
	return n;
}

static size_t count_with_slots(const struct bin_judge *judge, const event_ids *events)
{
	size_t n = 0;

	vec_each(event, events)
		n += judge->needs_slots[*event];
	return n;
}

static void start_bin(const struct packing *packing, bool needs_slots)
{
	const struct bin_judge *judge = packing->judge;

	judge->start(judge->context, needs_slots || packing->pinned->n);
	judge->add(judge->context, packing->pinned);
}

/* Takes over the events. */
static void add_item(struct packing *packing, event_ids events, bool is_piece)
{
	*vec_push(&packing->items) = (struct item){ .events = events,
		                                    .needs_slots = count_with_slots(packing->judge, &events),
		                                    .is_piece = is_piece,
		                                    .is_placed = !events.n };
}

/* The shares of `slots` stay together, since a formula sets each against their sum. */
static void add_set(struct packing *packing, const struct event_set *set)
{
	event_ids events = without(&set->events, packing->pinned), shares = { 0 };

	start_bin(packing, count_with_slots(packing->judge, &events));
	if (packing->judge->add(packing->judge->context, &events)) {
		add_item(packing, events, false);
		return;
	}
	vec_each(event, &events) {
		event_ids alone = { 0 };

		*vec_push(packing->judge->needs_slots[*event] ? &shares : &alone) = *event;
		add_item(packing, alone, true);
	}
	add_item(packing, shares, false);
	vec_free(&events);
}

/* Only the first member can bring `slots`, so those that need it start bins before any other does. */
static int compare_seeds(const struct item *a, const struct item *b)
{
	return COMPARE(b->needs_slots, a->needs_slots)
	               ?: COMPARE(a->is_piece, b->is_piece)
	                          ?: COMPARE(b->events.n, a->events.n);
}

static int compare_additions(const struct item *a, const struct item *b, const event_ids *bin)
{
	return COMPARE(a->is_piece, b->is_piece)
	               ?: COMPARE(b->needs_slots, a->needs_slots)
	                          ?: COMPARE(count_missing(&a->events, bin), count_missing(&b->events, bin))
	                                     ?: COMPARE(b->events.n, a->events.n);
}

/* A piece is brought by a whole set that has it, sooner or later. */
static void drop_covered_pieces(struct packing *packing)
{
	bool *is_covered = mem_alloc((size_t)packing->judge->n_events, sizeof(bool));

	for (int is_piece = 0; is_piece < 2; is_piece++) {
		vec_each(item, &packing->items) {
			if (item->is_piece != is_piece)
				continue;
			vec_each(event, &item->events) {
				item->is_placed = is_piece && is_covered[*event];
				is_covered[*event] = true;
			}
		}
	}
	free(is_covered);
}

static struct item *choose_next(const struct packing *packing, const event_ids *bin)
{
	struct item *best = NULL;

	vec_each(item, &packing->items)
		if (!item->is_placed && !item->is_refused &&
		    (!best || (bin->n ? compare_additions(item, best, bin) : compare_seeds(item, best)) < 0))
			best = item;
	return best;
}

/* False when nothing is left. */
static bool fill_bin(struct packing *packing)
{
	event_ids bin = { 0 };

	vec_each(item, &packing->items)
		item->is_refused = false;
	for (struct item *item; (item = choose_next(packing, &bin));) {
		event_ids missing = without(&item->events, &bin);

		if (!bin.n)
			start_bin(packing, item->needs_slots);
		/* One that fits nowhere gets a bin all the same, and the probe says what is wrong with it. */
		item->is_placed = packing->judge->add(packing->judge->context, &missing) || !bin.n;
		item->is_refused = !item->is_placed;
		for (size_t i = 0; item->is_placed && i < missing.n; i++)
			*vec_push(&bin) = missing.at[i];
		vec_free(&missing);
	}
	if (bin.n)
		*vec_push(&packing->bins) = bin;
	return bin.n;
}

static bins pack_beside(const event_sets *sets, const struct bin_judge *judge, const event_ids *pinned)
{
	struct packing packing = { .judge = judge, .pinned = pinned };

	if (pinned->n)
		*vec_push(&packing.bins) = without(pinned, &(event_ids){ 0 });
	vec_each(set, sets)
		add_set(&packing, set);
	drop_covered_pieces(&packing);
	while (fill_bin(&packing))
		continue;
	vec_each(item, &packing.items)
		vec_free(&item->events);
	vec_free(&packing.items);
	return packing.bins;
}

/* All that is read out of `slots`, and as many of the upper levels as take next to no counters besides. */
static event_ids choose_pinned(const event_sets *sets, const struct bin_judge *judge)
{
	event_ids pinned = { 0 };

	for (int level = 1; level <= 2; level++) {
		vec_each(set, sets) {
			size_t had = pinned.n;

			if (set->level != level || !count_with_slots(judge, &set->events))
				continue;
			vec_each(event, &set->events)
				if (!event_ids_has(&pinned, *event))
					*vec_push(&pinned) = *event;
			if (pinned.n - count_with_slots(judge, &pinned) > PINNED_COUNTERS_MAX)
				pinned.n = had;
		}
	}
	vec_each(set, sets)
		vec_each(event, &set->events)
			if (pinned.n && judge->needs_slots[*event] && !event_ids_has(&pinned, *event))
				*vec_push(&pinned) = *event;
	return pinned;
}

bins bins_pack(const event_sets *sets, const struct bin_judge *judge, bool *is_pinned)
{
	event_ids pinned = choose_pinned(sets, judge), all = { 0 };

	vec_each(set, sets)
		vec_each(event, &set->events)
			if (!event_ids_has(&all, *event))
				*vec_push(&all) = *event;
	judge->start(judge->context, count_with_slots(judge, &all));
	if (judge->add(judge->context, &all))
		pinned.n = 0;
	*is_pinned = pinned.n;

	bins packed = pack_beside(sets, judge, &pinned);

	vec_free(&pinned);
	vec_free(&all);
	return packed;
}

void event_sets_free(event_sets *sets)
{
	vec_each(set, sets)
		vec_free(&set->events);
	vec_free(sets);
}

void bins_free(bins *all)
{
	vec_each(bin, all)
		vec_free(bin);
	vec_free(all);
}
