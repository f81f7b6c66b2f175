#include "frame/cgroup_fields.h"

const struct cgroup_field_row cgroup_fields[CGROUP_FIELDS] = {
	[CGROUP_MEMORY] = { "memory", "MEM", "memory_bytes" },
	[CGROUP_MEMORY_LIMIT] = { "memory_limit", "MEM.MAX", "memory_limit_bytes" },
	[CGROUP_CPU_LIMIT] = { "cpu_limit", "CPU.MAX", "cpu_limit" },
	[CGROUP_CPU_PRESSURE] = { "cpu_pressure", "PSI.CPU", "cpu_pressure_ns" },
	[CGROUP_IO_PRESSURE] = { "io_pressure", "PSI.IO", "io_pressure_ns" },
	[CGROUP_MEMORY_PRESSURE] = { "memory_pressure", "PSI.MEM", "memory_pressure_ns" },
	[CGROUP_MEMORY_HIGH] = { "memory_high", "MEM.HIGH", "memory_high_bytes" },
};
