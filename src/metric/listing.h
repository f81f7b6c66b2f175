/* Every name that -M takes on this machine, for --list, the picker and completion. */
#pragma once

#include "event/listing.h"

#define METRIC_KIND "metric"
#define METRIC_GROUP_KIND "metricgroup"

/* grouptop's own, the presets' and the vendors', and the groups of the last. */
listing metric_listing(const struct machine *machine);
