/* The part of a key frame that says what the numbers stand for: the layout and the set-up. */
#pragma once

#include "record/record.h"
#include "record/wire.h"

/* The tags of the parts that end a payload. A tag is never used again for something else. */
enum part {
	PART_MEMBERS = 1,
	PART_METRICS,
	PART_STARTS,
	PART_READING,
	PART_TASKS,
	PART_CGROUPS,
	PART_GAUGES,
	PART_BREAKDOWNS,
	PART_GROUPS,
	PART_DEFINITIONS,
	PART_SUBINTERVALS,
	PART_PROFILE,
	PART_COMMAND_LINE,
	PART_UNPROVEN,
	PART_ROUNDED,
	PART_ORIGINS,
	PART_MAXIMA,
	PART_TASK_FIELD,
	PART_MARKED_STACKS,
	PART_CAUSES,
	PART_CGROUP_FIELDS,
	PART_BOOT,
	PART_FOLDED,
};

void description_put(bytes *out, const struct layout *layout, const struct record_setup *setup);
/* `setup` starts zeroed. It and the layout are the caller's to free, even when the cursor has failed. */
struct layout *description_get(struct cursor *in, struct record_setup *setup);
void description_put_parts(bytes *out, const struct layout *layout, const struct record_setup *setup);
/* Passes over a tag that it does not know. */
void description_get_part(struct cursor *in, uint64_t tag, struct layout *layout, struct record_setup *setup);
/* Whether the two would be recorded alike. */
bool description_same(const struct layout *a, const struct layout *b);
uint64_t description_hash_metrics(const struct record_setup *setup);
uint64_t description_hash(const struct layout *layout, const struct record_setup *setup);
