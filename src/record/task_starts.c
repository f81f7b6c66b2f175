#include "record/task_starts.h"

#include "base/clock.h"
#include "frame/copy.h"
#include "machine/procfs.h"

struct shift {
	struct task_starts *starts;
	uint64_t run_origin, origin;
};

/* One that has gone before /proc could be asked is taken to be older than both. */
static uint32_t shift_start(const struct shift *shift, int32_t pid, int32_t tid, uint32_t start)
{
	size_t known = shift->starts->earlier.n;
	struct proc_stat stat;

	if (tid <= 0 || id_is_folded(tid))
		return start;
	if (start)
		return start + (uint32_t)(shift->run_origin - shift->origin);

	struct earlier_task *task = keyed_add(&shift->starts->earlier, tid);

	if (shift->starts->earlier.n > known && procfs_stat(pid, tid, &stat) == 0 &&
	    stat.start_ticks <= shift->run_origin)
		task->start = (uint32_t)since(stat.start_ticks, shift->origin);
	return task->start;
}

static struct task_id shift_id(void *shift, struct task_id id)
{
	id.pid_start = shift_start(shift, id.pid, id.pid, id.pid_start);
	id.tid_start = shift_start(shift, id.pid, id.tid, id.tid_start);
	return id;
}

void task_starts_shift(struct task_starts *starts, struct frame **frame, uint64_t run_origin, uint64_t origin)
{
	if (run_origin <= origin)
		return;

	struct shift shift = { starts, run_origin, origin };
	struct frame *shifted = frame_copy_as(*frame, &(struct renaming){ .task = shift_id, .context = &shift });

	frame_unref(*frame);
	*frame = shifted;
}

void task_starts_free(struct task_starts *starts)
{
	keyed_free(&starts->earlier);
}
