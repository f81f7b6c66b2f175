/* Costs by key, such as a call stack. All of an entry's values age together, so that their ratios stay true. */
#pragma once

#include "base/index.h"

/* The first value is a number of records, which tells when an entry has faded away. */
struct hist_entry {
	int group, type;
	size_t n_words, n_values;
	double *values;  /* as of the last settling */
	double *pending; /* since then */
	uint64_t words[];
};

/* Zeroed is empty. */
struct hist {
	VEC(struct hist_entry *) entries;
	struct index index;
};

struct hist_key {
	int group, type;
	const uint64_t *words;
	size_t n_words;
};

/* The entry's pending values, to add to. NULL rather than a new entry, once there are `limit` of them. */
double *hist_account(struct hist *hist, struct hist_key key, size_t n_values, size_t limit);
/* values = values * factor + pending. Entries that have all but faded go. */
void hist_settle(struct hist *hist, double factor);
void hist_free(struct hist *hist);
