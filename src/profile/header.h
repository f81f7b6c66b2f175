/* How a profile was sampled: all that is needed to read its costs, live or from a recording. */
#pragma once

#include "metric/metric.h"
#include "profile/kind.h"
#include "record/wire.h"
#include "sample/sample_events.h"

struct member_sampling {
	unsigned types;   /* a bit for each core type on which it is read */
	bool is_estimate; /* on any of which another member samples */
	bool logs;        /* at branches */
};

struct group_sampling {
	bool is_sampled, has_branches;
	int leader; /* -1: a hidden cpu-clock */
	struct member_sampling members[GROUP_MEMBERS_MAX];
};

/* Zeroed is none. */
struct profile_header {
	struct layout *layout;
	metric_defs metrics;
	const struct profile_kind *kind;
	struct group_sampling *groups; /* as in the layout */
	bool marks_stacks;             /* it has stacks, and those that are not whole say so */
};

/* `wanted` is the member that was asked to sample. */
struct group_sampling group_sampling_of(const struct sample_configs *configs, int group, int wanted);
/* Whether the member samples on some core type. */
bool configs_sample_with(const struct sample_configs *configs, int group, int member);

void profile_header_put(bytes *out, const struct profile_header *header);
/* It is the caller's to free, even when the cursor has failed. */
struct profile_header profile_header_get(struct cursor *in);
void profile_header_free(struct profile_header *header);
