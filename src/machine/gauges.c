#include "machine/gauges.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>

#define VMSTAT_SIZE 16384

/* The number after the label, times the factor. */
static uint64_t field(const char *text, const char *label, uint64_t factor)
{
	const char *at = strstr(text, label);

	return at ? strtoull(at + strlen(label), NULL, 10) * factor : GAUGE_UNKNOWN;
}

static uint64_t read_reclaimed(void)
{
	char text[VMSTAT_SIZE];
	uint64_t pages = 0;

	if (file_read(AT_FDCWD, text, sizeof(text), "/proc/vmstat") <= 0)
		return GAUGE_UNKNOWN;
	for (const char *at = text; (at = strstr(at, "\npgsteal_")); at++)
		pages += strtoull(strchrnul(at, ' '), NULL, 10);
	return pages;
}

struct gauges gauges_read(void)
{
	static const char *const resources[PRESSURES] = { "cpu", "io", "memory" };
	struct gauges gauges = { .reclaimed = read_reclaimed() };
	char text[256];

	file_read(AT_FDCWD, text, sizeof(text), "/proc/loadavg");
	gauges.load = *text ? 100 * strtoull(text, NULL, 10) + field(text, ".", 1) % 100 : GAUGE_UNKNOWN;
	file_read(AT_FDCWD, text, sizeof(text), "/proc/meminfo");
	gauges.memory_total = field(text, "MemTotal:", 1024);

	uint64_t available = field(text, "MemAvailable:", 1024);

	gauges.memory_used = available <= gauges.memory_total && gauges.memory_total != GAUGE_UNKNOWN
	                             ? gauges.memory_total - available
	                             : GAUGE_UNKNOWN;
	for (int resource = 0; resource < PRESSURES; resource++) {
		file_read(AT_FDCWD, text, sizeof(text), "/proc/pressure/%s", resources[resource]);
		gauges.stalled_ns[resource] = field(text, "total=", NS_PER_US);
	}
	return gauges;
}
