/*
 * Where a file of a folder belongs. It starts the trailer of each key frame, so that it is read with nothing unpacked,
 * and outlives damage. Later versions keep it there, since a recorder deletes no file in which it cannot find one.
 */
#pragma once

#include "record/wire.h"

/* One moment, by each of the clocks. */
struct folder_time {
	uint64_t timeline_ns; /* from the start of the folder's first file. It never goes back */
	uint64_t wall_ns;
	uint64_t boot, boot_ns; /* a hash of the boot's id, and the time since that boot, suspends included */
};

struct file_label {
	uint64_t folder; /* tells its files from those of another folder. 0: the file is of none */
	uint64_t number; /* as in its name */
	struct folder_time start;
	uint64_t origin_ticks; /* since the boot: from when its tasks' starts are counted */
	uint64_t gap_ns;       /* from the end of the file before it */
};

/* Takes NULL. */
void file_label_put(bytes *out, const struct file_label *label);
struct file_label file_label_get(struct cursor *in);

/* The moment so much later, if no clock is set and the machine stays awake. */
static inline struct folder_time folder_time_after(struct folder_time time, uint64_t ns)
{
	return (struct folder_time){ time.timeline_ns + ns, time.wall_ns + ns, time.boot, time.boot_ns + ns };
}
