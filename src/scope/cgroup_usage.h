/* Reads the fields of frame/cgroup_fields.h. */
#pragma once

#include "frame/frame.h"

/* The pressures are those of the cgroup's whole life. */
void cgroup_usage_read(int mount, const char *path, uint64_t fields[CGROUP_FIELDS]);
