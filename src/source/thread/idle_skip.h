/* Spares reading the sleeping threads of a large process, by showing from its CPU clock that none of them ran. */
#pragma once

#include "source/thread/task_list.h"

/* Call it before reading a process. True if only its `hot` threads have run since the last call. */
bool idle_skip_check(struct process *process);
/* Call it after reading: threads that ran become hot. */
void idle_skip_update(struct process *process);
