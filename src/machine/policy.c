#include "machine/policy.h"

#include "base/file.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#define SYSCTL "proc/sys/kernel/"
#define FEATURE_LEAF 1
#define FEATURE_HYPERVISOR (1U << 31)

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

static bool has_hypervisor_flag(const struct machine *machine)
{
	char cpuinfo[4096];

#if defined(__x86_64__) || defined(__i386__)
	unsigned features, unused;

	/* Older kernels sleep for 10 ms whenever cpuinfo is opened. */
	if (machine->is_ours && __get_cpuid(FEATURE_LEAF, &unused, &unused, &features, &unused))
		return features & FEATURE_HYPERVISOR;
#endif
	file_read(machine->root, cpuinfo, sizeof(cpuinfo), "proc/cpuinfo");
	return strstr(cpuinfo, " hypervisor");
}

/* Arm has no such flag, so the firmware's names must tell. EC2's product is the instance type, such as c7g.metal. */
static bool has_virtual_firmware(const struct machine *machine)
{
	char vendor[256], product[256];

	file_read(machine->root, vendor, sizeof(vendor), "sys/class/dmi/id/sys_vendor");
	file_read(machine->root, product, sizeof(product), "sys/class/dmi/id/product_name");
	if (strcmp(vendor, "Amazon EC2") == 0)
		return !strstr(product, ".metal");
	return strcasestr(product, "virtual") || strstr(product, "KVM") || strstr(product, "Google Compute Engine");
}

bool policy_is_virtual(const struct machine *machine)
{
	char type[64];

	return has_hypervisor_flag(machine) || has_virtual_firmware(machine) ||
	       file_read(machine->root, type, sizeof(type), "sys/hypervisor/type") > 0;
}

bool policy_has_mediated_pmu(const struct machine *machine)
{
	static const char *const modules[] = { "kvm_intel", "kvm_amd" };
	char value[8];

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		file_read(machine->root, value, sizeof(value), "sys/module/%s/parameters/enable_mediated_pmu",
		          modules[i]);
		if (value[0] == 'Y')
			return true;
	}
	return false;
}
