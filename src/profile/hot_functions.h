/* For each thread, the function in which it mostly runs and that in which it is mostly blocked, from stored profiles.
 */
#pragma once

#include "frame/frame.h"

struct hot_functions;

/* *hot starts as NULL, and stays so until a frame has a profile. */
void hot_functions_add(struct hot_functions **hot, const struct frame *frame);
/* NULL unless one function has most of that thread's time, by enough samples. */
const char *hot_function_of(const struct hot_functions *hot, int32_t pid, int32_t tid, bool blocked);
/* Whether any profile was of that kind. */
bool hot_functions_has(const struct hot_functions *hot, bool blocked);
void hot_functions_free(struct hot_functions *hot);
