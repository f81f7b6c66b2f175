/* Hot branches, and how often each logged member occurred on the way to them. */
#pragma once

#include "profile/header.h"
#include "profile/hist.h"
#include "profile/results.h"
#include "sample/streams.h"
#include "symbol/resolver.h"

/* An entry's words. */
enum branch_word {
	BRANCH_FROM,
	BRANCH_FROM_OFFSET,
	BRANCH_TO,
	BRANCH_TO_OFFSET,
	BRANCH_WORDS,
};

#define BRANCHES_MAX 100000

/* The last of an entry's values: records that say whether the branch was predicted, and those where it was not. */
enum prediction_value {
	PREDICTION_KNOWN,
	PREDICTION_WRONG,
	PREDICTION_VALUES,
};

/* How many values an entry has before those. */
size_t branch_values(int n_members);
/* False if the hist had no room for some. */
bool branches_charge(struct hist *hist, struct resolver *resolver, const struct charge *charge, int n_members);
struct branch_report branches_report(const struct hist *hist, const struct resolver *resolver,
                                     const struct group_sampling *sampling, int group, size_t limit);
