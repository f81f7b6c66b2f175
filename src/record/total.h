/* An interval's total row, kept beside its packed payload so that a timeline of hours need unpack nothing. */
#pragma once

#include "frame/report.h"
#include "record/wire.h"

/* The report whose total that is, with no metrics. The frame has been checked. */
struct report *total_report(struct frame *frame);
/* `description` tells the groups and formulas from others. */
void total_put(bytes *out, const struct frame *frame, uint32_t description);
/* Starts to read one: gives that `description`. */
uint32_t total_get_description(struct cursor *in);
/* The rest, as a report with no rows, no metrics and no errors; NULL if it makes no sense. */
struct report *total_get(struct cursor *in, struct layout *layout);
