/* Holds what a profile's samples carry against what its groups counted. The difference is [lost] or [unsampled]. */
#pragma once

#include "profile/profile.h"

/* Indexed as a stack's values are. */
struct balance *balances_of(struct profile *profile, int group, int type);
/* Shares one of a sample's costs between the place that was sampled and [lost]. */
void balance_charge(double *own, double *lost, struct balance *balance, const struct charge *charge, uint64_t count,
                    struct throttled_cost throttled);
/*
 * A sample carries what was counted since the one before, so nothing carries the end of a task, and the first of an
 * interval carries the end of the last. What was counted and not charged goes to [unsampled]. What was charged twice
 * is taken back from there, or where that has aged, from the interval's samples.
 */
void balances_settle(struct profile *profile, int group, int type, double factor, const struct sample_times *times);
