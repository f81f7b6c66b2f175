/* What is kept of each thread whose waits the BPF programs follow, for bpf/waits.c and bpf/wait_*.c. */
#pragma once

#include "base/keyed.h"
#include "machine/thread_wait.h"
#include "source/bpf/unreported_waits.h"
#include "source/bpf/waits.h"

struct waiter_place {
	uint64_t cgroup;
	uint64_t moves; /* the machine's, when it was found; 0 before that */
	bool in_scope;
};

/* As at the last reading. */
struct sampled_waits {
	bool is_in_stretch, is_runnable;
	uint64_t ran_ns;   /* in all stretches, by the kernel's clock */
	uint64_t doubt_ns; /* of that stretch: it may be run-queue time or blocked time */
	uint64_t doubted_ns, weighted_ns[WAIT_RUNQUEUE], squares; /* the programs' */
};

/* A thread in the interval that is being read. */
struct latest_waits {
	uint64_t blocked_ns, runqueue_ns;
	enum wait_state state; /* at its end */
	uint64_t since;        /* when that began; 0 if not known */
	bool is_sampled;
};

struct followed_thread {
	struct task_waits_key key; /* its `task` is 0 while the programs have not seen it */
	struct task_id id;
	struct thread_wait earlier; /* what /proc said before they did */
	enum wait_state long_wait;  /* where the programs find no reasons: what /proc said since it last ran */
	uint64_t shown[WAIT_STATES];
	uint64_t waiting_ns; /* for a CPU, at the last reading */
	bool waited_longer;  /* and that wait began before the start */
	struct unreported_waits unreported;
	struct sampled_waits sampled;
	struct waiter_place place;
	struct latest_waits latest;
	uint64_t address;           /* of its task, where its key has none; or 0 */
	uint64_t born_at, ended_at; /* 0: before the programs were attached; and not yet */
	pid_t parent;               /* of its process */
	uint64_t seen_at;           /* the last reading that had it */
	bool has_exited, is_whole;  /* is_whole: it was in its place all through that interval */
};

struct snapshot {
	struct task_waits_key key;
	struct task_waits waits;
};

struct bpf_waits {
	struct bpf_source *source;
	unsigned members;
	KEYED(struct followed_thread, key) threads;
	struct task_waits_shared before, now;
	struct bpf_causes *causes; /* while a breakdown is wanted, and can be had */
	bool wants_causes;
	const char *hidden; /* why /proc may not list every thread */
	/* During a reading: */
	KEYED(struct snapshot, key) snapshots;
	KEYED(struct run_time, id) run_times;
	struct index not_whole; /* by id, the threads that changed their cgroup or user, or seem outside the scope */
	unsigned full, all_lack, lacking;
	bool lacks_threads; /* the tables had no room for some */
};

static inline struct slice_key bpf_waits_key(const struct followed_thread *thread, struct waiter_place place)
{
	struct slice_key key = task_slice(thread->id);

	key.cgroup = place.cgroup;
	return key;
}

/* Adds them to the frame under the thread's cgroup, if it is in the scope. `seen` is NULL unless it ran. */
void bpf_waits_place(struct bpf_waits *waits, struct followed_thread *thread, struct task_stats *stats,
                     const struct task_waits *seen, bool is_newborn);
/* After all threads. One may have run in the scope, or in a cgroup, in which it was at neither end of the interval. */
void bpf_waits_mark_places_passed_through(struct bpf_waits *waits);

/* Whether any of its time since the last reading was unfollowed. `state` is that at this one. */
bool bpf_waits_were_sampled(const struct followed_thread *thread, const struct task_waits_times *times,
                            enum wait_state state);
/*
 * For such a thread. `totals` are of its whole past, by state, and `pending_ns` is as much of them as an open stretch
 * has. Returns true, with no errors, if it was blocked all through the interval.
 */
bool bpf_waits_estimate(struct bpf_waits *waits, struct followed_thread *thread, const struct task_waits *known,
                        uint64_t *totals, uint64_t pending_ns, struct task_stats *stats, struct task_stats *errors);
/* Once the thread is placed. */
void bpf_waits_add_errors(struct bpf_waits *waits, const struct followed_thread *thread,
                          const struct task_stats *errors);

/* Its tasks' elapsed_time and weighted_time, once all threads are placed. */
void bpf_waits_add_lives(struct bpf_waits *waits);
