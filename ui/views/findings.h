/* Findings on the screen: the top one under the meters, and a list of all. */
#pragma once

#include "finding/debounce.h"

struct ui;

struct findings_shown {
	struct debounce debounce;
	char *unexamined; /* or NULL */
	bool lacks_waits;
	uint64_t time_ns, interval_ns; /* of the frame that they are of */
	bool is_of_sum;
	uint64_t watched_ns; /* without a break, up to that frame */

	bool was_listed;   /* so the causes of waits are noted from then on */
	uint64_t selected; /* a serial */
	size_t top;
};

/* findings.c. After each new report of counts. */
void findings_update(struct ui *ui);
bool findings_want_causes(const struct ui *ui);
/* Gives the line after it. */
int findings_draw_line(struct ui *ui, int y);
/* Its text; and since when it has not been seen, if it is on its way out. To be freed. */
char *findings_text(const struct steady_finding *finding);
/* What stands in place of findings. */
const char *findings_none(const struct findings_shown *shown);
void findings_shown_free(struct findings_shown *shown);
