#include "source/shared/command_times.h"

#include "base/clock.h"
#include "scope/tasks.h"

#define RUSAGE_BLOCK_BYTES 512

/* A command's orphans become our children, and so we are the ones to reap them. */
static void add_reaped_orphans(struct command_times *times, const struct scope *scope, const struct rusage *before)
{
	struct rusage reaped;

	getrusage(RUSAGE_CHILDREN, &reaped);
	/* Children that we had before the command cannot be told from them. */
	vec_each(stranger, &scope->strangers)
		times->lacks_children |= !procfs_exists(*stranger);
	if (times->lacks_children)
		return;
	times->read_bytes += (uint64_t)(reaped.ru_inblock - before->ru_inblock) * RUSAGE_BLOCK_BYTES;
	times->write_bytes += (uint64_t)(reaped.ru_oublock - before->ru_oublock) * RUSAGE_BLOCK_BYTES;
	times->user_ns += timeval_ns(reaped.ru_utime) - timeval_ns(before->ru_utime);
	times->system_ns += timeval_ns(reaped.ru_stime) - timeval_ns(before->ru_stime);
}

static bool add_process(struct command_times *times, pid_t pid, bool with_io)
{
	uint64_t read_bytes = 0, write_bytes = 0;
	struct proc_stat stat;

	if (procfs_stat(pid, 0, &stat) < 0)
		return false;
	times->lacks_io |= with_io && procfs_io(pid, 0, &read_bytes, &write_bytes) < 0;
	times->read_bytes += read_bytes;
	times->write_bytes += write_bytes;
	times->user_ns += stat.user_ns + stat.reaped_user_ns;
	times->system_ns += stat.system_ns + stat.reaped_system_ns;
	times->rounded_off_ns += since(procfs_cpu_time(pid), stat.user_ns + stat.system_ns);
	times->is_running |= stat.state == 'R';
	times->lacks_children |= stat.ignores_children;
	return true;
}

bool command_times_read(struct command_times *times, const struct scope *scope, const struct rusage *reaped_before,
                        bool with_io)
{
	pid_list pids = scope_processes(scope);
	bool any = false;

	*times = (struct command_times){ 0 };
	vec_each(pid, &pids)
		any |= add_process(times, *pid, with_io);
	add_reaped_orphans(times, scope, reaped_before);
	vec_free(&pids);
	return any;
}
