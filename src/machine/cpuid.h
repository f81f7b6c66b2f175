/* Which CPU this is: its vendor and model, and each core type's microarchitecture. */
#pragma once

#include "machine/machine.h"

/* Fills in vendor and model, and the core types' cpuid, uarch and slots. The types and their CPUs must be known. */
void cpuid_identify(struct machine *machine);
/* Whether a pattern for cpuid_matches can fit any CPU at all: it is not a mistyped name. */
bool cpuid_is_pattern(const char *pattern);
/* The pattern is a microarchitecture or an id, with wildcards and in any letter case: "zen*", "GenuineIntel-6-55". */
bool cpuid_matches(const struct core_type *type, const char *pattern);
/* With an x86's stepping, as the vendors' tables want it. To be freed. */
char *cpuid_in_full(const struct machine *machine, int type);
/* 0 where the CPU does not say. */
double cpuid_tsc_hz(const struct machine *machine);
