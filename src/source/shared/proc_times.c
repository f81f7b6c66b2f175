#include "source/shared/proc_times.h"

#include "base/clock.h"
#include "frame/task_stats.h"
#include "machine/kernel.h"
#include "source/shared/command_times.h"

struct proc_times_reader proc_times_reader_new(const struct scope *scope, unsigned members, bool reads_command)
{
	struct proc_times_reader reader = { .scope = scope,
		                            .members = members,
		                            .reads_command = reads_command,
		                            .migrations_spoil_waits = kernel_migrations_spoil_run_delay() };

	getrusage(RUSAGE_CHILDREN, &reader.reaped_before);
	return reader;
}

static bool read_command(const struct proc_times_reader *reader, struct proc_times *now)
{
	struct command_times command;
	bool lives =
		command_times_read(&command, reader->scope, &reader->reaped_before, reader->members & MEMBERS_OF_IO);

	now->stat.user_ns = command.user_ns;
	now->stat.system_ns = command.system_ns;
	now->used_ns = command.user_ns + command.system_ns + command.rounded_off_ns;
	now->read_bytes = command.read_bytes;
	now->write_bytes = command.write_bytes;
	now->lacks_io = command.lacks_io;
	now->lacks_children = command.lacks_children;
	now->is_running = command.is_running;
	return lives;
}

bool proc_times_read(const struct proc_times_reader *reader, struct task_id id, bool ran, struct proc_times *now)
{
	struct proc_schedstat schedstat;
	bool wants_wait = reader->members & MEMBERS_OF_WAITS;

	*now = (struct proc_times){ .wait_ns = COUNT_UNKNOWN };
	if (reader->reads_command)
		return read_command(reader, now);
	if (procfs_stat(id.pid, id.tid, &now->stat) < 0 ||
	    scope_start(reader->scope, now->stat.start_ticks) > id.tid_start)
		return false;
	now->is_running = now->stat.state == 'R';
	now->runnable = wants_wait && now->is_running && procfs_voluntary_switches(id.tid, &now->sleeps) == 0;
	now->lacks_io = ran && (reader->members & MEMBERS_OF_IO) &&
	                procfs_io(id.pid, id.tid, &now->read_bytes, &now->write_bytes) < 0;
	if (wants_wait && (ran || now->runnable) && procfs_schedstat(id.pid, id.tid, &schedstat) == 0) {
		now->wait_ns = schedstat.wait_ns;
		now->run_ns = schedstat.run_ns;
		now->read_at = clock_now();
		if (reader->migrations_spoil_waits && procfs_migrations(id.pid, id.tid, &now->migrations) < 0)
			now->migrations = COUNT_UNKNOWN;
	}
	return true;
}
