/* From the threads' states that the BPF programs keep to the waits and system calls of one interval. */
#pragma once

#include "source/bpf/state.h"

/* After the first flush. It asks /proc about the threads that the programs may not see for a long time. */
struct bpf_waits *bpf_waits_new(struct bpf_source *source);
/* After the sums, for the side that the flushes have left. */
void bpf_waits_fill(struct bpf_waits *waits, unsigned full);
void bpf_waits_want_breakdown(struct bpf_waits *waits, bool wanted);
/* Between readings. Takes NULL, and returns when to call again. */
uint64_t bpf_waits_tend(struct bpf_waits *waits);
void bpf_waits_free(struct bpf_waits *waits);
