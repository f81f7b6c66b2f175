/* The BPF source's groups on each CPU: where they are open, and when a CPU is interrupted to read them. */
#pragma once

#include "source/bpf/state.h"

/* On the CPUs that the scope can run on. The programs are loaded. */
int bpf_cpus_open(struct bpf_source *source, struct error *error);
/*
 * Before the flushes: opens the CPUs that the scope's tasks have come to, and leaves isolated ones that they have left.
 */
void bpf_cpus_follow_affinity(struct bpf_source *source);
/* Moves each CPU to the source's side, so that nothing writes to the other table while it is emptied. */
void bpf_cpus_flush(struct bpf_source *source);
/* After that: reads the groups' times, and starts the CPUs that came online. */
void bpf_cpus_read(struct bpf_source *source);
/* Once the frame has its tasks: opens the CPUs that one has been on and left again. */
void bpf_cpus_open_visited(struct bpf_source *source);
void bpf_cpus_rotate(void *state, const struct rotation_step *step);
