/* Paths, throttled time and usage for the cgroup ids in a frame. */
#pragma once

#include "frame/frame.h"

struct cgroup_table;

/* Knows `top` and all below it. NULL where no unified hierarchy is mounted. */
struct cgroup_table *cgroup_table_new(const char *top);
/* Of which cgroups the frames have the fields of frame/cgroup_fields.h, which take six files each. */
enum cgroup_usage {
	USAGE_OF_NONE,
	USAGE_OF_ACTIVE, /* those that are in the frame anyway */
	USAGE_OF_ALL,
};

void cgroup_table_want_usage(struct cgroup_table *table, enum cgroup_usage usage);
/* When the first interval begins: throttled time counts from here. */
void cgroup_table_start(struct cgroup_table *table);
/* 0 if there is no such cgroup. */
uint64_t cgroup_table_id(const struct cgroup_table *table, const char *path);
/* NULL unless it was there when the table last looked. */
const char *cgroup_table_path(const struct cgroup_table *table, uint64_t id);
/*
 * Adds the cgroups of the frame's slices, and their ancestors. `read_at` is when the counters were read. Returns false
 * if it ends too long after that for throttled times to be of this interval.
 */
bool cgroup_table_fill(struct cgroup_table *table, struct frame *frame, uint64_t read_at);
void cgroup_table_free(struct cgroup_table *table);
