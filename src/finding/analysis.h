/* What the files of this folder know of one frame while its findings are worked out. */
#pragma once

#include "finding/findings.h"
#include "frame/wait_chain.h"

/* The contended lock that a thread waits for most. */
struct lock_wait {
	uint64_t ns; /* 0: there is none */
	bool is_estimate;
	size_t lock; /* in analysis.locks */
};

struct contended_lock {
	uint64_t object;
	/* The waits that its chief user ended or holds up, with that task's ids and name. */
	struct breakdown holder;
	bool is_shared_evenly; /* no user has it for much longer than the others */
	bool is_deadlocked;
};

struct analysis {
	const struct findings_request *request;
	struct frame *frame;
	struct report *threads;
	struct report *steps;          /* a command's processes; NULL for any other scope */
	struct breakdown_rows *by_row; /* NULL unless the causes of waits were noted */
	struct index by_tid;           /* into the threads' rows */
	struct lock_wait *lock_waits;  /* by those rows; NULL with by_row */
	VEC(struct contended_lock) locks;
};

/* analysis.c */
void analysis_open(struct analysis *analysis, const struct findings_request *request);
void analysis_close(struct analysis *analysis);
/* NULL for one outside the scope. */
const struct row *analysis_thread(const struct analysis *analysis, int32_t tid);
/* Both are to be freed, and empty unless the causes of waits were noted. */
wait_links analysis_links(const struct analysis *analysis, const struct row *thread);
breakdowns analysis_preemptors(const struct analysis *analysis, const struct row *thread);
/* The report that a row is of. */
const struct report *analysis_report(const struct analysis *analysis, const struct row *row);
struct task_id analysis_task(const struct analysis *analysis, const struct row *row);
/* "flusher (4320)", to be freed. */
char *analysis_task_name(const char *name, int32_t id);

/* locks.c. Fills in lock_waits and locks. */
void locks_find(struct analysis *analysis);
/* The contended lock that it waits for most; or NULL. */
const struct contended_lock *locks_of_thread(const struct analysis *analysis, const struct row *row);
/* "the lock session_table", to be freed. */
char *locks_name(const struct analysis *analysis, uint64_t object);

/* What a row's finding is put down to. */
struct cause {
	uint64_t key; /* rows with the same make one finding */
	char *name;   /* for JSON; NULL where none is known */
	char *words;  /* for the sentence; the same */
	int32_t pid, tid;
};

/* causes.c */
struct cause cause_of(const struct analysis *analysis, enum cause_kind kind, const struct row *row);
void cause_free(struct cause *cause);
/* The function in which a thread mostly runs, or is blocked; NULL without a profile that tells. */
const char *cause_function(const struct analysis *analysis, const struct row *thread, bool blocked);

/* The threads that a lock's waiters are held up by, each waiting for the next. */
struct chain {
	char *words; /* whole sentences */
	VEC(const struct row *) threads;
	bool ends_running;
};

/* chain.c */
struct chain chain_from_lock(const struct analysis *analysis, const struct contended_lock *lock);
void chain_free(struct chain *chain);

/* Whether it is of one task, or of the short-lived tasks of one name, which are judged together. */
static inline bool analysis_judges(const struct row *row)
{
	return row->key.kind == ROW_PLAIN || row_is_short_lived(row);
}

/* The id that a user may be shown: 0 in place of that of short-lived tasks. */
static inline int32_t analysis_real_id(int32_t id)
{
	return id_is_folded(id) ? 0 : id;
}
