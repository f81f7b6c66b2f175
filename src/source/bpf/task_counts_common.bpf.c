// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The same programs, for a config that has nothing rare. The verifier drops what is not asked for, but leaves the
 * instructions that look at the config, and takes longer the more there is to drop.
 */
#define COMMON_CASE

#include "source/bpf/task_counts.bpf.c" // NOLINT(bugprone-suspicious-include)
