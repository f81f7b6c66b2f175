/* The births and ends of threads, by which samples are told from those of others with the same ids. */
#pragma once

#include "base/keyed.h"

#include <sys/types.h>

/* A thread that was born, ended or was sampled after the counts were read. */
struct late_thread {
	pid_t tid, pid;
	bool was_born;
	bool has_ended; /* it, or another with its id */
};

struct id_births {
	pid_t tid;
	unsigned n;
	bool is_alive; /* the last of them */
	uint64_t first_at, last_at;
	uint64_t earlier_at; /* the last that the counts of the interval before could have; or 0 */
};

/* Of an interval that is stored beside counts. Times are on the samples' clock. */
struct thread_changes {
	uint64_t counted_at; /* 0 until the counts are read */
	KEYED(struct late_thread, tid) late;
	KEYED(struct id_births, tid) births;
};

void thread_changes_note_birth(struct thread_changes *changes, pid_t tid, uint64_t time);
void thread_changes_note_end(struct thread_changes *changes, pid_t tid, uint64_t time);
void thread_changes_note_sample(struct thread_changes *changes, pid_t pid, pid_t tid, uint64_t time);
void thread_changes_end_interval(struct thread_changes *changes);
void thread_changes_free(struct thread_changes *changes);
