#include "machine/policy.h"

#include "base/file.h"

#define SYSCTL "proc/sys/kernel/"

static bool has_seccomp_filter(const struct machine *machine)
{
	char *status;

	if (file_slurp(machine->root, "proc/self/status", (size_t)1 << 20, &status) < 0)
		return false;

	const char *line = strstr(status, "\nSeccomp:");
	bool filtered = line && strtol(line + strlen("\nSeccomp:"), NULL, 10) != 0;

	free(status);
	return filtered;
}

/* The first namespace maps every id. */
static bool is_in_user_namespace(const struct machine *machine)
{
	char map[256];

	return file_read(machine->root, map, sizeof(map), "proc/self/uid_map") >= 0 && !strstr(map, "4294967295");
}

bool policy_has_watchdog(const struct machine *machine)
{
	long watchdog = 0;

	file_read_long(machine->root, &watchdog, SYSCTL "nmi_watchdog");
	return watchdog;
}

struct policy policy_read(const struct machine *machine)
{
	struct policy policy = { .mlock_kb = -1 };

	policy.has_paranoid = file_read_long(machine->root, &policy.paranoid, SYSCTL "perf_event_paranoid") == 0;
	file_read_long(machine->root, &policy.mlock_kb, SYSCTL "perf_event_mlock_kb");
	policy.nmi_watchdog = policy_has_watchdog(machine);
	policy.seccomp = has_seccomp_filter(machine);
	policy.user_namespace = is_in_user_namespace(machine);
	return policy;
}

bool policy_is_virtual(const struct machine *machine)
{
	char text[4096];

	file_read(machine->root, text, sizeof(text), "proc/cpuinfo");
	if (strstr(text, " hypervisor"))
		return true;
	/* Arm has no such flag. */
	file_read(machine->root, text, sizeof(text), "sys/class/dmi/id/product_name");
	return strcasestr(text, "virtual") || strstr(text, "KVM") ||
	       file_read(machine->root, text, sizeof(text), "sys/hypervisor/type") > 0;
}
