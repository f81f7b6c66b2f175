/* A profile as an ordinary report, so that the columns of every other view can draw it. */
#pragma once

#include "profile/header.h"
#include "profile/profile.h"
#include "profile/results.h"

/* One group's members twice over, under "Self" and "Children". Where a member is not read, it is unsupported. */
struct layout *rows_layout(const struct layout *sampled, const struct group_sampling *sampling, int group);
/* In this and the next two, the layout is one from rows_layout. Each formula is bound under Self and under Children. */
metrics rows_bind(const metric_defs *defs, const struct layout *layout);
struct report *rows_report(const struct profile *profile, int group, struct layout *layout, const metrics *bound,
                           const struct tree_query *query);
struct line_report rows_of_lines(struct profile *profile, int group, struct layout *layout, const metrics *bound,
                                 uint64_t function);
