/* A frame as the bytes inside a block. A key frame stands alone; any other leans on its key frame only. */
#pragma once

#include "record/details.h"
#include "record/record.h"

#define STRATUM_SHIFT 8 /* it is stored above the flags */

enum table {
	TABLE_SLICES,
	TABLE_TASKS,
	TABLE_CGROUPS,
	TABLE_CPUS,
	N_TABLES,
};

/* The columns of each table, after the model in column 0. The slice's words follow SLICES_WORDS. */
enum {
	SLICES_KIND = 1,
	SLICES_FLAGS,
	SLICES_PID,
	SLICES_TID,
	SLICES_CGROUP,
	SLICES_CPU,
	SLICES_TYPE,
	SLICES_CPU_NS,
	SLICES_WORDS,
};

enum {
	TASKS_PID = 1,
	TASKS_TID,
	TASKS_PPID,
	TASKS_INNER_ID,
	TASKS_EXITED,
	TASKS_NAME_HEAD,
	TASKS_NAME_TAIL,
	TASKS_COLUMNS,
};

enum {
	CGROUPS_ID = 1,
	CGROUPS_PARENT,
	CGROUPS_THROTTLED_NS,
	CGROUPS_COLUMNS,
};

enum {
	CPUS_CPU = 1,
	CPUS_TYPE,
	CPUS_CORE,
	CPUS_LLC,
	CPUS_NODE,
	CPUS_SOCKET,
	CPUS_BUSY_NS,
	CPUS_COLUMNS,
};

/* The table of PART_STARTS: a row for each slice, and then one for each task. */
enum {
	STARTS_PID = 1,
	STARTS_TID,
	STARTS_COLUMNS,
};

/* What is kept of the key frame in force. Zeroed is none. */
struct key_frame {
	struct layout *layout;
	struct matrix tables[N_TABLES];
	strings paths, notices;
	struct key_details details;
	uint64_t formulas; /* a hash, kept by the reader */
};

/* With a set-up this is a key frame, and replaces `key`. */
void payload_put(bytes *out, const struct frame *frame, const struct record_setup *setup, struct key_frame *key);
/* Likewise; `setup` starts zeroed. NULL unless the frame is sound in every way. Its time_ns is the block's. */
struct frame *payload_get(const bytes *payload, struct record_setup *setup, struct key_frame *key);

/* Whether a frame with so many slices, tasks, cgroups and CPUs is small enough for a recording. */
bool payload_fits(const struct layout *layout, size_t items);
/* Takes the tables, and copies what else it needs. */
void key_frame_replace(struct key_frame *key, const struct frame *frame, struct matrix tables[N_TABLES]);
void key_frame_free(struct key_frame *key);
