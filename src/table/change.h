/* The cells that comparisons of runs and of recordings share. */
#pragma once

#include "metric/metric.h"
#include "table/line.h"
#include "table/number.h"

/* Three figures, as a time if the unit is "ns"; empty for NaN. */
struct number change_number(double value, const char *unit);
/* With its mark, or the state's word. */
struct number change_value(struct metric_value value, const char *unit, const struct glyphs *glyphs);
/* "+5.0%", "-120%", "+35x"; "from 0"; empty for NaN. */
struct number change_percent(double percent);
/* Half of such a percent's interval, with no sign; empty unless it is finite. */
struct number change_interval(double percent);
/* The sentence under a table of changes. */
const char *change_conclusion(bool any_is_tested, bool any_is_significant);
/* `sense` is 1 where more is worse, and -1 where it is better. */
enum style change_style(double difference, int sense);
