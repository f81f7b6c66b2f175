/* The BPF programs of task_counts.bpf.c, loaded into the kernel for one scope. */
#pragma once

#include "source/bpf/programs.h"
#include "source/source.h"

struct bpf_load;

typedef void bpf_load_visit(void *context, const struct task_counts_key *key, const struct task_counts_sum *sum);
typedef void bpf_load_visit_waits(void *context, const struct task_waits_key *key, const struct task_waits *waits);
typedef void bpf_load_visit_calls(void *context, const struct task_waits_call_key *key,
                                  const struct task_waits_calls *calls);
typedef void bpf_load_visit_arguments(void *context, const struct task_counts_process *process,
                                      const struct task_counts_arguments *arguments);

/*
 * Loads and attaches them, with a config whose scope is still to be filled in. No CPU is counted until it is restarted.
 * On failure *result is still to be closed.
 */
int bpf_load_open(struct bpf_load **result, const struct source_setup *setup, const struct task_counts_config *config,
                  struct error *error);
/* What that would take. */
struct table_memory bpf_load_memory(const struct source_setup *setup, const struct task_counts_config *config);
/*
 * Around the flushes of each interval: points the programs at the directory that has the scope's cgroup path now. Gives
 * the id of the one before if there was another since the last call, and else 0.
 */
uint64_t bpf_load_follow_cgroup(struct bpf_load *load);
/* Gives a CPU's counter its perf event. */
int bpf_load_set_counter(struct bpf_load *load, int cpu, unsigned counter, int fd);
/* Interrupts a CPU to end its task's time slice, with an order from task_counts.h. */
int bpf_load_flush(struct bpf_load *load, int cpu, uint64_t order);
/* Empties one side's table. */
void bpf_load_drain(struct bpf_load *load, unsigned side, bpf_load_visit *visit, void *context);
void bpf_load_drain_calls(struct bpf_load *load, unsigned side, bpf_load_visit_calls *visit, void *context);
void bpf_load_drain_arguments(struct bpf_load *load, bpf_load_visit_arguments *visit, void *context);
/* The living threads, and then those that have exited since the last call. */
void bpf_load_copy_waits(struct bpf_load *load, bpf_load_visit_waits *visit, void *context);
/* One task's entry as it is at this moment. */
int bpf_load_current_waits(struct bpf_load *load, uint64_t task, struct task_waits *waits);
/* What skipped runs have cost the interval since the last call: BPF_LOSS_INTERVAL, BPF_LOSS_CALLS, or both. */
unsigned bpf_load_losses(struct bpf_load *load);
struct task_waits_shared *bpf_load_shared(struct bpf_load *load);
struct task_counts_cpu *bpf_load_cpu(struct bpf_load *load, int cpu);
/* A task's start as /proc has it. */
uint64_t bpf_load_ticks(const struct bpf_load *load, uint64_t start);
size_t bpf_load_entries(const struct bpf_load *load);
/* The processes that were born into a narrow scope, and have not been freed. */
typedef void bpf_load_visit_task(void *context, const struct task_counts_task *task);
void bpf_load_list_family(struct bpf_load *load, bpf_load_visit_task *visit, void *context);
/* For programs that share its tables. */
const struct task_counts_config *bpf_load_config(const struct bpf_load *load);
const struct bpf_object *bpf_load_object(const struct bpf_load *load);
void bpf_load_close(struct bpf_load *load);
