/* A ring for each CPU, which all the events on that CPU write to, and the pace at which to empty them. */
#pragma once

#include "profile/ring.h"
#include "profile/tap.h"

struct outlet {
	int cpu, type;
	int fd;           /* an idle event of our own, so that the ring outlives any target */
	uint64_t lost_at; /* the time of its latest record of a loss */
};

/* Zeroed is closed. */
struct outlets {
	VEC(struct outlet) all;
	struct ring *rings; /* in the same order */
	uint64_t period_ns, period_max_ns;
};

/* On the scope's online CPUs. The rings are as large as they need be, or else as may be locked. */
int outlets_open(struct outlets *outlets, const struct machine *machine, const struct scope *scope,
                 const struct recipes *recipes, notices *said, struct error *error);
/* Also adapts period_ns to how full the rings were. */
void outlets_drain(struct outlets *outlets, ring_visit *visit, void *context);
void outlets_close(struct outlets *outlets);
