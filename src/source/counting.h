/*
 * What is being counted now: the plan, and the source that suits the scope and the view. There is one source at a time,
 * since a per-CPU copy of a hardware group starves a per-task one.
 */
#pragma once

#include "metric/selection.h"
#include "source/shared/inherited_clock.h"
#include "source/source.h"

struct counting {
	struct machine *machine;
	struct setup setup;
	struct scope scope; /* as it is counted, which may be narrower than the wish */
	struct inherited_clock inherited;

	/* While a source is open: */
	struct source *source;
	enum source_kind kind;
	struct layout *layout;
	notices notices;

	uint64_t cost_ns; /* source_cost of the sources that are closed */
	uint64_t time_ns; /* from the start of the run to `read_at` */
	uint64_t read_at; /* the last read, or the opening of the source, on the monotonic clock */
};

/* Builds the plan for a selection and checks its formulas, touching nothing that runs. */
int counting_prepare(const struct counting *counting, const struct selection *selection, unsigned flags,
                     struct setup *setup, struct error *error);
/* Whether the two would open the same events. */
bool counting_same_groups(const struct setup *a, const struct setup *b);
/* Opens a source for counting->setup, in place of any that is open. */
int counting_open(struct counting *counting, struct source_wish wish, struct error *error);
/* Fails, with the reasons, if nothing that was asked for is being counted. */
int counting_check(const struct counting *counting, struct error *error);
struct frame *counting_read(struct counting *counting);
/* Keeps the scope and the layout. */
void counting_close_source(struct counting *counting);
void counting_close(struct counting *counting);
/* Frees all that it holds. */
void counting_free(struct counting *counting);
