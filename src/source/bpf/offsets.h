/* What the BPF programs must know of the kernel's structures, for the members that lie in them. */
#pragma once

#include "source/bpf/task_causes.h"
#include "source/bpf/task_counts.h"

#include <stdbool.h>

/*
 * Turns on what these members need, and command lines too if asked, as far as the kernel's BTF has the offsets.
 * Both `wanted` and the result, which is those that can be had, have a MEMBER_BIT for each.
 */
unsigned bpf_offsets_configure(struct task_counts_config *config, unsigned wanted, bool with_arguments);
/* For task_causes.bpf.c, as far as they can be had. Returns whether the programs can run at all. */
bool bpf_offsets_configure_causes(struct task_causes_config *causes, struct kernel_offsets *offsets);
