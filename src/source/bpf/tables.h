/* The sizes of the BPF programs' tables, and the kernel's memory that they take. */
#pragma once

#include "source/bpf/task_causes.h"
#include "source/bpf/task_counts.h"
#include "source/source.h"

struct bpf_object;

/* Before the object is loaded. Fills in what the programs must know of the sizes, and returns that of the sums. */
size_t bpf_tables_set_sizes(struct bpf_object *object, struct task_counts_config *config,
                            const struct source_setup *setup, size_t n_chosen);
void bpf_tables_set_sizes_of_causes(struct bpf_object *object, const struct task_causes_config *config,
                                    const struct source_setup *setup);
/* After the first. */
struct table_memory bpf_tables_memory(const struct bpf_object *object);
