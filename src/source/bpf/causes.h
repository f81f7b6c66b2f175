/* From what task_causes.bpf.c finds to the breakdowns of a frame, whose lists add up to each thread's times. */
#pragma once

#include "source/bpf/waits_state.h"

/* NULL where the kernel refuses the programs. */
struct bpf_causes *bpf_causes_open(struct bpf_waits *waits);
/* Between readings. Returns when to call again. */
uint64_t bpf_causes_tend(struct bpf_causes *causes);
/* Once all threads are placed. */
void bpf_causes_fill(struct bpf_causes *causes);
void bpf_causes_close(struct bpf_causes *causes);
