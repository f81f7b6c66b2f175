/* The findings of one interval after another, held steady: each comes once it has lasted, and goes once it is over. */
#pragma once

#include "finding/findings.h"

struct steady_finding {
	struct finding finding; /* as it was last seen */
	uint64_t serial;        /* names it for as long as it is kept */
	unsigned seen, missed;  /* intervals: in all, and since it was last seen */
	uint64_t seen_ns, missed_ns;
	double stake; /* threads' worth of time, smoothed over the intervals */
	bool is_shown;
};

/* Zeroed is empty. */
struct debounce {
	VEC(struct steady_finding) all; /* those that are shown come first, in order */
	size_t n_shown;
	uint64_t last_serial;
};

/* With the findings of the next interval. */
void debounce_add(struct debounce *debounce, const struct findings *findings, uint64_t interval_ns);
/* Shows just these, at once: for a sum, or an interval that does not follow the last. */
void debounce_reset(struct debounce *debounce, const struct findings *findings, uint64_t interval_ns);
void debounce_free(struct debounce *debounce);
