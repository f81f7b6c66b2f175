#include "scope/targets.h"

#include "base/file.h"
#include "machine/cgroups.h"
#include "machine/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PIDFD_OF_THREAD O_EXCL /* since Linux 6.9 */

static int check_cgroup(const char *path, struct error *error)
{
	int mount = cgroups_open();
	bool mounted = mount >= 0, found = mounted && cgroups_id(mount, path);

	file_close(&mount);
	if (found)
		return 0;
	return error_set(error, ENOENT, "there is no cgroup %s%s", path,
	                 mounted ? " below the cgroup2 mount" : ": no cgroup2 file system is mounted");
}

static int check_cpus(const struct scope *scope, const struct machine *machine, struct error *error)
{
	const struct cpuset *cpus = &scope->cpus;
	int beyond = cpuset_next(cpus, machine->cpu_limit);

	if (beyond < 0 && scope_has_any_cpu(scope, &machine->online))
		return 0;

	char *online = cpuset_format(&machine->online);

	error_set(error, EINVAL, "CPU %d is not online; these are: %s", beyond < 0 ? cpuset_next(cpus, 0) : beyond,
	          online);
	free(online);
	return -EINVAL;
}

int targets_check(const struct scope *scope, const struct machine *machine, struct error *error)
{
	struct proc_status status;

	if (!procfs_is_ours())
		return error_set(error, EIO,
		                 "/proc is not mounted for this PID namespace, so its ids would name other tasks\n"
		                 "  Mount one of its own: unshare --mount-proc, or mount -t proc proc /proc.");
	vec_each(pid, &scope->pids) {
		if (procfs_status(*pid, &status) < 0)
			return error_set(error, ESRCH, "there is no process %d", *pid);
		if (status.pid != *pid)
			return error_set(error, EINVAL, "%d is a thread of process %d: use -t %d or -p %d", *pid,
			                 status.pid, *pid, status.pid);
	}
	vec_each(tid, &scope->tids)
		if (procfs_status(*tid, &status) < 0)
			return error_set(error, ESRCH, "there is no thread %d", *tid);
	if (scope->has_cpus && check_cpus(scope, machine, error) < 0)
		return -EINVAL;
	return scope->cgroup ? check_cgroup(scope->cgroup, error) : 0;
}

void targets_add(struct targets *targets, pid_t id, bool is_thread)
{
	int fd = (int)syscall(SYS_pidfd_open, id, is_thread ? PIDFD_OF_THREAD : 0);
	struct proc_stat stat = { 0 };

	/* A pidfd stands for one task only. Without one, its start has to. */
	if (fd < 0 || is_thread)
		procfs_stat(id, id, &stat);
	*vec_push(&targets->all) = (struct target){ .id = id, .is_thread = is_thread, .start_ticks = stat.start_ticks };
	*vec_push(&targets->fds) = fd;
}

bool targets_is_gone(struct targets *targets, size_t at)
{
	struct target *target = &targets->all.at[at];
	struct pollfd exit = { .fd = targets->fds.at[at], .events = POLLIN };
	struct proc_stat stat;

	if (target->gone)
		return true;
	/* A leader that has exited is a zombie while its threads live on. */
	if (exit.fd >= 0 && poll(&exit, 1, 0) > 0)
		target->gone = true;
	else if (exit.fd < 0 || target->is_thread)
		target->gone = !procfs_exists(target->id) ||
		               (procfs_stat(target->id, target->id, &stat) == 0 &&
		                (stat.start_ticks != target->start_ticks ||
		                 (stat.state == 'Z' && (target->is_thread || procfs_thread_count(target->id) <= 1))));
	if (target->gone)
		file_close(&targets->fds.at[at]);
	return target->gone;
}

void targets_free(struct targets *targets)
{
	vec_each(fd, &targets->fds)
		file_close(fd);
	vec_free(&targets->fds);
	vec_free(&targets->all);
}

/* The kernel cuts a name short, so a longer one is told by the first argument. */
static bool is_named(pid_t pid, const char *name, struct suggestion *near)
{
	char program[PATH_MAX];
	struct proc_stat stat;

	if (pid == getpid() || procfs_stat(pid, pid, &stat) < 0 || (stat.state == 'Z' && procfs_thread_count(pid) < 2))
		return false;
	suggestion_offer(near, stat.name);
	if (strlen(name) < PROC_NAME_SIZE)
		return strcmp(stat.name, name) == 0;
	file_read(AT_FDCWD, program, sizeof(program), "/proc/%d/cmdline", pid);
	return strcmp(basename(program), name) == 0;
}

int targets_find_named(pid_list *pids, const char *name, struct error *error)
{
	struct suggestion near = { .word = name };
	pid_list all = { 0 };
	bool found = false;

	procfs_processes(&all);
	vec_each(pid, &all) {
		if (!is_named(*pid, name, &near))
			continue;
		found = true;
		if (!pid_list_has(pids, *pid))
			*vec_push(pids) = *pid;
	}
	vec_free(&all);
	return found ? 0
	             : error_set(error, EINVAL, "-p: no process is called '%.80s'%s%s%s", name,
	                         near.best[0] ? "; did you mean '" : "", near.best, near.best[0] ? "'?" : "");
}
