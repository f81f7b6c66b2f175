/*
 * Which of the object's programs a scope needs, their links, and the runs of them that the kernel skipped.
 *
 * From Linux 7.0 a program can be preempted, unless its tracepoint holds a lock. Until it goes on, the kernel skips its
 * other runs on that CPU, and counts them as `recursion_misses`. That guard is each program's own. So there, such a
 * program is loaded in several copies, which do the same and are harmless when run twice: an event is missed only if
 * every copy is skipped.
 */
#pragma once

#include "source/bpf/task_counts.h"

#include <stdbool.h>

struct bpf_object;
struct bpf_programs;

/* What is lost with an event that no copy saw. */
enum bpf_loss {
	BPF_LOSS_INTERVAL = 1, /* any row of this interval may be short */
	BPF_LOSS_CHILD = 2,    /* a task may be missing from a narrow scope, for as long as it lives */
	BPF_LOSS_EXEC = 4,     /* a command line; or the command, if it has not joined the scope */
	BPF_LOSS_CALLS = 8,
};

/* Births are followed before switches are, so that no address is judged and then used again unseen. */
enum bpf_stage {
	BPF_STAGE_BIRTHS,
	BPF_STAGE_SWITCHES,
};

bool bpf_programs_can_be_preempted(void);
/* Before the object is loaded. */
struct bpf_programs *bpf_programs_choose(struct bpf_object *object, const struct task_counts_config *config);
int bpf_programs_attach(struct bpf_programs *programs, enum bpf_stage stage);
/* The `enum bpf_loss` of each program whose copies have all been skipped since the last call, if not at once. */
unsigned bpf_programs_losses(struct bpf_programs *programs);
/* Detaches them. */
void bpf_programs_free(struct bpf_programs *programs);
