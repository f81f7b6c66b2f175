/* A value through time, in bounded memory: for each stretch, the lowest and the highest that any interval had. */
#pragma once

#include "base/mem.h"

struct series_bin {
	float low, high;
	uint64_t low_ns, high_ns; /* the ends of the intervals that had them */
	bool has_value;
};

/* Set the first three. Bins double in width whenever there would be more than `most`. */
struct series {
	uint64_t start_ns, width_ns;
	size_t most;
	VEC(struct series_bin) bins;
};

/* NaN adds nothing. */
void series_add(struct series *series, uint64_t time_ns, uint64_t interval_ns, double value);
/* All the bins that start within this time as one; or else the bin that it is in. */
struct series_bin series_between(const struct series *series, uint64_t from_ns, uint64_t to_ns);
struct series series_copy(const struct series *series);

typedef VEC(uint64_t) series_times;

/* The end of the highest interval, or the lowest, of each stretch that stands out from the rest; in order of time. */
series_times series_peaks(const struct series *series, bool lows);
