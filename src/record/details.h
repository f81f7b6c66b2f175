/* The parts of a payload that are no counts: tasks' details, cgroups' names, gauges, breakdowns and profiles. */
#pragma once

#include "frame/frame.h"
#include "record/matrix.h"

/* What is kept of those of a key frame. Zeroed is none. */
struct key_details {
	struct matrix tasks, fields[TASK_FIELDS];
	VEC(struct process_info *) infos; /* by task */
};

/* `models` is the table of tasks. Each part is there only if it has something to say. */
void details_put(bytes *out, const struct frame *frame, const struct matrix *models, const struct key_details *key);
/* For a frame that has its tasks and cgroups. Passes over a tag that is not of these. */
void details_get_part(struct cursor *in, uint64_t tag, struct frame *frame, const struct key_details *key);
void key_details_take(struct key_details *key, const struct frame *frame);
void key_details_free(struct key_details *key);
