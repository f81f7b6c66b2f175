/* One interval of a profile as bytes that need no other file: docs/recording.md has the format. */
#pragma once

#include "profile/header.h"
#include "profile/profile.h"
#include "profile/strangers.h"
#include "record/wire.h"
#include "sample/sampler.h"

/* What an interval has beside its costs. */
struct profile_tally {
	uint64_t elapsed_ns, reading_ns;
	struct sample_times times;
	struct sample_stats stats;
	notices notices;
	struct strangers strangers; /* for storing: their samples are stored as TASK_UNKNOWN's */
};

enum sample_verdict {
	SAMPLE_UNWANTED,
	SAMPLE_WANTED,
	SAMPLE_UNSURE, /* it is left out, and so the rest are lower bounds */
};

/* Which samples are wanted. */
struct sample_filter {
	enum sample_verdict (*judge)(void *context, const struct sample_origin *origin);
	void *context;
	/* May be NULL. Sees every stack, innermost first, with its values by enum stack_value. */
	void (*see)(void *context, const struct profile *profile, const struct sample_origin *origin,
	            const struct location *frames, size_t depth, const double *values);
};

/*
 * The profile is by task, and has been settled with nothing left of earlier intervals. Its lines are looked up now. The
 * samples of a task that the frame has put in a fold are stored as the fold's.
 */
void profile_store(bytes *out, const struct frame *frame, struct profile *profile, struct profile_tally *tally);
/* The same after its header, which is a part of its own so that one like the last need not be read. */
void profile_store_in_frame(struct frame *frame, const struct profile_header *header, struct profile *profile,
                            struct profile_tally *tally);
/* Adds to the interval under way, and to the tally. The profile has the layout that was stored; filter may be NULL. */
void profile_load(struct cursor *in, struct profile *profile, struct profile_tally *tally,
                  const struct sample_filter *filter);
