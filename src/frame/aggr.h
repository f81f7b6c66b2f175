/* Aggregation: which row of a view a slice falls in, and what that row is called. */
#pragma once

#include "frame/frame.h"
#include "frame/report.h"

/* Deeper cgroups still count in the total. The limit also ends a loop of parents. */
#define CGROUP_DEPTH_MAX 256

typedef VEC(struct row_key) row_keys;

/* The plain row or that of a name's short-lived tasks; or else ROW_IDLE or ROW_OTHER. Of cgroups, the innermost. */
struct row_key aggr_row_of(const struct frame *frame, const struct slice_key *slice, enum view view);
/* Whether the slice is part of this row: through an ancestor cgroup, or a folded name, too. */
bool aggr_is_within(const struct frame *frame, const struct slice_key *slice, struct row_key row);
/* Replaces the list with all the rows of a view for which aggr_is_within holds, the total among them. */
void aggr_list_rows(row_keys *rows, const struct frame *frame, const struct slice_key *slice, enum view view);
/* The task that names a slice's row in the process or thread view, or NULL. */
const struct task *aggr_task(const struct frame *frame, const struct slice_key *slice, enum view view);
/* The id of the ROW_FOLDED that a task of this name would join. */
uint64_t aggr_fold_id(const char *name);
/* That of the row of a name's short-lived tasks. Its low half is what stands for them as a waker or a preemptor. */
uint64_t aggr_short_lived_id(const char *name);
/* The id of a CPU's row in a view of CPUs. */
int32_t aggr_cpu_id(const struct cpu_place *place, enum view view);
/* Whether this view's rows are lower bounds only. */
bool aggr_has_gap(const struct frame *frame, enum view view);
/* Whether the frame's slices say enough to fill this view's rows. */
bool aggr_can_show(const struct frame *frame, enum view view);

#define CONTAINER_ID_LENGTH 64

struct container_id {
	char runtime[NAME_MAX]; /* "docker", "containerd"...; or "pod" */
	char id[CONTAINER_ID_LENGTH + 1];
	bool is_pod;
};

/* Whether a cgroup's path ends in that of a container or a pod. */
bool aggr_container_of(const char *path, struct container_id *container);
/* The last part of a cgroup's path; containers and pods become "docker:3f2a9c01b7de" and "pod:8c1d42aa". */
char *aggr_cgroup_name(const char *path);
/* The name with '#' for each run of digits. */
void aggr_fold_name(char folded[TASK_NAME_SIZE], const char *name);
