/* The programs of task_causes.bpf.c, loaded beside those that follow the waits. */
#pragma once

#include "source/bpf/load.h"
#include "source/bpf/walk.h"

struct causes_load;

/* Loads and attaches them. NULL where the kernel lacks what they need, or refuses them. */
struct causes_load *causes_load_open(struct bpf_load *base, const struct source_setup *setup, bool follows_wakers);
const struct task_causes_config *causes_load_config(const struct causes_load *load);
const struct task_causes_shared *causes_load_shared(const struct causes_load *load);
/* For a blocked thread whose wait they did not see begin. */
void causes_load_meet_sleeper(struct causes_load *load, uint64_t task, pid_t tid, uint64_t since);
/* The same for a runnable one. */
void causes_load_meet_runnable(struct causes_load *load, uint64_t task, uint64_t since);
/* For a thread that has been runnable since `woken_at`: adds its wait between two readings to their table. */
void causes_load_charge_runnable(struct causes_load *load, uint64_t task, struct task_waits_key key, uint64_t woken_at,
                                 uint64_t from, uint64_t until);
/* Each of these returns whether there is one. */
bool causes_load_thread(struct causes_load *load, uint64_t task, struct task_causes_thread *thread);
bool causes_load_description(struct causes_load *load, uint64_t object, struct task_causes_description *description);
/* Its values are struct task_causes_part, and it empties the table. */
struct walk causes_load_walk_parts(const struct causes_load *load, unsigned side);
struct walk causes_load_walk_descriptions(const struct causes_load *load);
void causes_load_close(struct causes_load *load);
