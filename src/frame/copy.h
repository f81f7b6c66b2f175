/* Copies of frames. */
#pragma once

#include "frame/frame.h"

/* All but slices, tasks, cgroups, breakdowns and profiles, to a new frame. */
void frame_copy_head(struct frame *to, const struct frame *from);
void frame_copy_cgroup(struct frame *to, const struct frame_cgroup *cgroup);

typedef struct task_id task_renaming(void *context, struct task_id id);

/* All of it, with other ids for its tasks. The numbers of tasks that get the same id are added up. */
struct frame *frame_copy_as(const struct frame *frame, task_renaming *rename, void *context);
