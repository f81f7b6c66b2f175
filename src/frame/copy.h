/* Copies of frames. */
#pragma once

#include "frame/frame.h"

/* All but slices, tasks, cgroups, breakdowns and profiles, to a new frame. */
void frame_copy_head(struct frame *to, const struct frame *from);
void frame_copy_cgroup(struct frame *to, const struct frame_cgroup *cgroup);

struct renaming {
	struct task_id (*task)(void *context, struct task_id id);
	void (*cause)(void *context, struct breakdown *cause); /* of a preemptor or a waker; may be NULL */
	void *context;
};

/* All of it, with other ids for its tasks, and in the order of those. Tasks that get the same id are added up. */
struct frame *frame_copy_as(const struct frame *frame, const struct renaming *renaming);
/* Adds to the breakdown that has its key. Its object is the frame's. */
void frame_merge_breakdown(struct frame *frame, const struct breakdown *more);
