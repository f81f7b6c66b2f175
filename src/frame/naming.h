/* Row names that are made rather than read. */
#pragma once

#include "frame/frame.h"

/* The last part of a cgroup's path; containers and pods become "docker:3f2a9c01b7de" and "pod:8c1d42aa". */
char *naming_cgroup(const char *path);
/* The name with '#' for each run of digits. */
void naming_fold(char folded[TASK_NAME_SIZE], const char *name);
