/* What /proc says of the whole machine beside its CPUs: load, memory and pressure. */
#pragma once

#include "base/mem.h"

#define GAUGE_UNKNOWN UINT64_MAX

enum pressure {
	PRESSURE_CPU,
	PRESSURE_IO,
	PRESSURE_MEMORY,
	PRESSURES,
};

/* Each may be GAUGE_UNKNOWN. */
struct gauges {
	uint64_t load;                      /* over a minute, in hundredths */
	uint64_t memory_used, memory_total; /* in bytes; what is not available is used */
	uint64_t stalled_ns[PRESSURES];     /* since boot: how long some task was held up for want of each */
	uint64_t reclaimed;                 /* pages since boot. While it stands still, no idle process shrinks */
};

struct gauges gauges_read(void);
