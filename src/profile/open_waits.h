/*
 * In a profile with wakers, the waits that no one has ended yet. When one does end, the time that it had in earlier
 * intervals goes from [waiting] to its waker.
 */
#pragma once

#include "profile/profile.h"

/* For each stack of the interval under way. */
void open_waits_note(struct profile *profile, const struct sample_origin *origin, const struct location *frames,
                     size_t depth, const double *values);
/* Where several intervals are added before the profile is settled. */
void open_waits_end_interval(struct profile *profile);
/* Just before the profile is settled with that factor. */
void open_waits_settle(struct profile *profile, double factor);
void open_waits_free(struct profile *profile);
