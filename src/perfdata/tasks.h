/* The tasks of a perf.data file: their names, births and ends, as frames have them. */
#pragma once

#include "base/keyed.h"
#include "event/sample.h"
#include "frame/frame.h"

struct recorded_task {
	int32_t tid;
	unsigned n_threads; /* of a leader: those that have not ended, itself too */
	struct task task;
};

/* Zeroed is empty. Each call puts the tasks that it touches in the frame. */
struct recorded_tasks {
	KEYED(struct recorded_task, tid) all;
};

/* The task that has this id at present. */
struct task_id recorded_tasks_meet(struct recorded_tasks *tasks, struct frame *frame, int32_t pid, int32_t tid);
/* `start` is as in a task_id: 0 for one that perf found running. */
void recorded_tasks_fork(struct recorded_tasks *tasks, struct frame *frame, const struct fork_record *birth,
                         uint32_t start);
void recorded_tasks_rename(struct recorded_tasks *tasks, struct frame *frame, const struct comm_record *record);
void recorded_tasks_exit(struct recorded_tasks *tasks, struct frame *frame, const struct fork_record *end);
bool recorded_tasks_has_ended(const struct recorded_tasks *tasks, int32_t pid);
