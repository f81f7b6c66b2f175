// SPDX-License-Identifier: GPL-2.0 OR MIT
/* As task_counts_common.bpf.c, where nothing is wanted but every count. */
#define COMMON_CASE
#define COUNTS_ONLY

#include "source/bpf/task_counts.bpf.c" // NOLINT(bugprone-suspicious-include)
