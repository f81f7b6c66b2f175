/* The ratios that appear by themselves under any group that holds both inputs. */
#pragma once

#include "frame/metric.h"

struct known_metric {
	const char *name, *title;
	const char *dividend, *divisor; /* canonical names */
	int factor;
	const char *events;
};

/* Ends with a NULL name. */
extern const struct known_metric known_metrics[];

const struct known_metric *known_metric_find(const char *name);
