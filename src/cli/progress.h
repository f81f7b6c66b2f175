/* A bar on stderr, if that is a terminal, with an estimate of the time that is left. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	uint64_t began, drawn_at; /* the latter is 0 while nothing is on show */
	bool is_wanted;
};

struct progress progress_start(bool is_wanted);
/* `share` of the work is done. It is drawn ten times a second at most. */
void progress_show(struct progress *progress, double share, uint64_t runs, bool at_most);
/* Before anything else is written. */
void progress_clear(struct progress *progress);
