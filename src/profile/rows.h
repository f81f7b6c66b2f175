/* A profile as an ordinary report, so that the columns of every other view can draw it. */
#pragma once

#include "profile/profile.h"
#include "profile/results.h"

/* One group's members twice over, under "Self" and "Children". Where no config has a member, it is unsupported. */
struct layout *rows_layout(const struct layout *sampled, const struct sample_configs *configs, int group);
/* The layout is one from rows_layout. */
struct report *rows_report(const struct profile *profile, int group, struct layout *layout, const metrics *bound,
                           const struct tree_query *query);
