/* The settings and surroundings that decide who may count what. They only explain: the system call decides. */
#pragma once

#include "machine/machine.h"

struct policy {
	bool has_paranoid; /* the file is there; without it the kernel has no perf events */
	long paranoid;
	long mlock_kb; /* -1: unknown */
	bool seccomp;  /* a filter is in force */
	bool user_namespace;
	bool nmi_watchdog;
};

struct policy policy_read(const struct machine *machine);
/* The NMI watchdog pins a `cycles` event on every CPU. */
bool policy_has_watchdog(const struct machine *machine);
/* Whether the kernel runs under a hypervisor, as far as it tells. */
bool policy_is_virtual(const struct machine *machine);
/*
 * Whether KVM hands the core PMU over to its guests. Such a guest cannot start while any core event includes guests,
 * and no such event opens while one exists.
 */
bool policy_has_mediated_pmu(const struct machine *machine);
