/* What a cgroup's own files say of it and all below it. Each is a column, a field in JSON, and a part of recordings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CGROUP_NO_LIMIT (UINT64_MAX - 1)
#define CGROUP_CPU_UNIT 1000 /* a limit of one CPU */

/* Recordings hold them in this order. Each may be COUNT_UNKNOWN. */
enum cgroup_field {
	CGROUP_MEMORY,
	CGROUP_MEMORY_LIMIT,
	CGROUP_CPU_LIMIT,
	CGROUP_CPU_PRESSURE,
	CGROUP_IO_PRESSURE,
	CGROUP_MEMORY_PRESSURE,
	CGROUP_MEMORY_HIGH,
	CGROUP_FIELDS,
};

struct cgroup_field_row {
	const char *name, *header, *json_key;
};

extern const struct cgroup_field_row cgroup_fields[CGROUP_FIELDS];

/* Such a field is the nanoseconds of the interval in which some task was stalled. The others are of its end. */
static inline bool cgroup_field_is_pressure(enum cgroup_field field)
{
	return field >= CGROUP_CPU_PRESSURE && field <= CGROUP_MEMORY_PRESSURE;
}
