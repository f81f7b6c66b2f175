#include "scope/cgroup_usage.h"

#include "base/clock.h"
#include "base/file.h"
#include "machine/cgroups.h"

/* A controller that is not enabled has no files, and sets no limit. */
static uint64_t read_limit(int folder, const char *name, uint64_t *period)
{
	char text[64], *end;

	file_read(folder, text, sizeof(text), "%s", name);

	uint64_t limit = strtoull(text, &end, 10);

	if (period)
		*period = strtoull(end, NULL, 10);
	return end == text ? CGROUP_NO_LIMIT : limit;
}

static uint64_t read_pressure(int folder, const char *resource)
{
	char text[256];

	file_read(folder, text, sizeof(text), "%s.pressure", resource);

	const char *total = strstr(text, "total=");

	return total ? strtoull(total + strlen("total="), NULL, 10) * NS_PER_US : COUNT_UNKNOWN;
}

void cgroup_usage_read(int mount, const char *path, uint64_t fields[CGROUP_FIELDS])
{
	int folder = cgroups_open_path(mount, path);
	uint64_t period, quota = read_limit(folder, "cpu.max", &period);
	long bytes;

	fields[CGROUP_MEMORY] = file_read_long(folder, &bytes, "memory.current") ? COUNT_UNKNOWN : (uint64_t)bytes;
	fields[CGROUP_MEMORY_LIMIT] = read_limit(folder, "memory.max", NULL);
	fields[CGROUP_MEMORY_HIGH] = read_limit(folder, "memory.high", NULL);
	fields[CGROUP_CPU_LIMIT] =
		quota == CGROUP_NO_LIMIT || !period ? CGROUP_NO_LIMIT : quota * CGROUP_CPU_UNIT / period;
	fields[CGROUP_CPU_PRESSURE] = read_pressure(folder, "cpu");
	fields[CGROUP_IO_PRESSURE] = read_pressure(folder, "io");
	fields[CGROUP_MEMORY_PRESSURE] = read_pressure(folder, "memory");
	if (folder < 0)
		fields[CGROUP_MEMORY_LIMIT] = fields[CGROUP_MEMORY_HIGH] = fields[CGROUP_CPU_LIMIT] = COUNT_UNKNOWN;
	file_close(&folder);
}
