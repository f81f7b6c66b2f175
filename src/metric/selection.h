/* Turns a selection of events, presets and formulas into a probed plan and its metrics. */
#pragma once

#include "metric/metric.h"

#define TIMES_PRESET "times"
#define WAITS_PRESET "waits"
#define BUILD_PRESET "build"
#define TOPDOWN_PRESET "topdown"

/* What to count. With no events and no presets: the default preset. */
struct selection {
	strings events; /* -e lists */
	bool group_reads;
	strings presets;
	metric_defs metrics;
	uint64_t td_level; /* the top-down tree down to here; 0: none */
	bool td_opens;     /* nodes below that may be opened later */
};

struct selection selection_copy(const struct selection *selection);
void selection_free(struct selection *selection);

struct setup {
	struct plan plan;
	metric_defs metrics; /* the presets' and the user's */
	size_t n_chosen;     /* the groups after these were added because there is no PMU */
};

enum setup_flag {
	SETUP_SCREEN = 1,     /* with no PMU, the software group is added beside hardware events */
	SETUP_COMMAND = 4,    /* the scope is a launched command */
	SETUP_WAITS = 8,      /* the waits preset is added, unless a member is a wait */
	SETUP_RECORDING = 16, /* the default groups are followed by the rest of the screen's */
	SETUP_FOLDER = 32,    /* and they have the waits */
	SETUP_SAMPLING = 2,   /* for the profiler: :p is kept */
};

/* With nothing selected: `overview`, or `software` with no PMU; on the screen, with times and I/O. -M NAME alone brings
 * the events that it needs. */
int setup_build(struct setup *setup, const struct selection *selection, const struct machine *machine, unsigned flags,
                struct error *error);
/* The selection that gives this set-up less one of its groups. */
struct selection setup_without_group(const struct setup *setup, const struct selection *selection, int group);
void setup_free(struct setup *setup);
