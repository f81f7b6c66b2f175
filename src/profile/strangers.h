/* A replay places a sample by the counts that have its ids. This finds the ids for which that could be wrong. */
#pragma once

#include "frame/frame.h"
#include "sample/thread_changes.h"
#include "scope/scope.h"

/* Sets of ids. */
struct strangers {
	struct index threads, processes;
};

/* `counted` is the scope of the frame, by which its tasks' starts go. */
struct strangers strangers_find(const struct thread_changes *changes, const struct frame *frame,
                                const struct scope *counted);
bool strangers_have(const struct strangers *strangers, int32_t pid, int32_t tid);
void strangers_free(struct strangers *strangers);
