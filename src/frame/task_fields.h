/* Numbers that /proc has of a process at one moment. Each is a column, a field in JSON, and a part of recordings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * One row for each: its kind, the field of struct proc_stat that it is read from, and the fields of task_field_row.
 * It is read when its process has run, and 0 stands for unknown. Recordings hold the stored id, so that never changes.
 */
// clang-format off
#define TASK_FIELD_ROWS(ROW) \
	ROW(RSS, rss_bytes, 0, "rss", "RSS", "rss_bytes", .is_bytes = true, .is_shown = true) \
	ROW(THREADS, n_threads, 1, "threads", "THR", "threads", .is_bytes = false, .is_shown = false)
// clang-format on

#define TASK_FIELD_NAME(kind, ...) TASK_FIELD_##kind,

enum task_field {
	TASK_FIELD_ROWS(TASK_FIELD_NAME) TASK_FIELDS,
};

/* A thread's row has its process's value, and a fold of processes has their sum. */
struct task_field_row {
	uint64_t stored_id;
	const char *name, *header, *json_key;
	bool is_bytes;
	bool is_shown; /* where there is room; else only if the user chooses it */
};

extern const struct task_field_row task_fields[TASK_FIELDS];
