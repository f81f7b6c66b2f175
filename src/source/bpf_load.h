/* The BPF programs of task_counts.bpf.c, loaded into the kernel for one scope. All that calls libbpf is behind this. */
#pragma once

#include "source/source.h"
#include "source/task_counts.h"

struct bpf_load;

typedef void bpf_load_visit(void *context, const struct task_counts_key *key, const struct task_counts_sum *sum);

/* Loads and attaches them. No CPU is counted until it is restarted. On failure *result is still to be closed. */
int bpf_load_open(struct bpf_load **result, const struct source_setup *setup, bool follows_cgroups, unsigned n_members,
                  unsigned n_counters, struct error *error);
/*
 * Before the flushes of each interval: points the programs at the directory that has the scope's cgroup path now. Gives
 * the id of the one before if there was another since the last call, and else 0.
 */
uint64_t bpf_load_follow_cgroup(struct bpf_load *load);
/* Gives a CPU's counter its perf event. */
int bpf_load_set_counter(struct bpf_load *load, int cpu, unsigned counter, int fd);
/* Ends the time slice of the task on a CPU, with an order from task_counts.h. */
int bpf_load_flush(struct bpf_load *load, int cpu, uint64_t order);
/* Empties one side's table. */
void bpf_load_drain(struct bpf_load *load, unsigned side, bpf_load_visit *visit, void *context);
struct task_counts_cpu *bpf_load_cpu(struct bpf_load *load, int cpu);
/* A task's start as /proc has it. */
uint64_t bpf_load_ticks(const struct bpf_load *load, uint64_t start);
size_t bpf_load_entries(const struct bpf_load *load);
void bpf_load_close(struct bpf_load *load);
