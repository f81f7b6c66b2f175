#include "machine/procfs.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/index.h"
#include "machine/mounts.h"
#include "machine/wait_state.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_PID_NAMESPACE_INODE 0xEFFFFFFC
#define PF_EXITING 4
#define PF_FORKNOEXEC 0x40
#define PROC_FILE_MAX ((size_t)16 << 20)

static uint64_t ticks_to_ns(uint64_t ticks)
{
	return ticks * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool pid_list_has(const pid_list *list, pid_t id)
{
	vec_each(each, list)
		if (*each == id)
			return true;
	return false;
}

void pid_list_extend(pid_list *list, const pid_list *more)
{
	vec_each(id, more)
		*vec_push(list) = *id;
}

int pid_compare(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

int procfs_folders(pid_t pid, proc_folders *folders)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *dir = opendir(pid ? path : "/proc");

	folders->n = 0;
	if (!dir)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (isdigit((unsigned char)entry->d_name[0]))
			*vec_push(folders) =
				(struct proc_folder){ (pid_t)strtol(entry->d_name, NULL, 10), entry->d_ino };
	closedir(dir);
	/* Once the id is that of another process's thread, the folder lists that process. */
	if (pid && !procfs_has_thread(pid, pid)) {
		folders->n = 0;
		return -ESRCH;
	}
	vec_sort(folders, pid_compare);
	return 0;
}

int procfs_threads(pid_t pid, pid_list *tids)
{
	proc_folders folders = { 0 };
	int status = procfs_folders(pid, &folders);

	tids->n = 0;
	vec_each(folder, &folders)
		*vec_push(tids) = folder->id;
	vec_free(&folders);
	return status;
}

int procfs_processes(pid_list *pids)
{
	return procfs_threads(0, pids);
}

int procfs_thread_count(pid_t pid)
{
	char path[32];
	struct stat folder;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return stat(path, &folder) ? -errno : (int)folder.st_nlink - 2;
}

int procfs_children(pid_t pid, pid_t tid, pid_list *children)
{
	char path[64], *text, *end;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, tid);

	ssize_t length = file_slurp(AT_FDCWD, path, PROC_FILE_MAX, &text);

	if (length < 0)
		return (int)length;
	for (const char *at = text; isdigit((unsigned char)*at); at = end + (*end == ' '))
		*vec_push(children) = (pid_t)strtol(at, &end, 10);
	free(text);
	return 0;
}

bool procfs_exists(pid_t id)
{
	return id > 0 && (sched_getscheduler(id) >= 0 || errno != ESRCH);
}

bool procfs_has_thread(pid_t pid, pid_t tid)
{
	return tgkill(pid, tid, 0) == 0 || errno == EPERM;
}

bool procfs_has_memory(pid_t tid)
{
	char statm[128];

	return file_read(AT_FDCWD, statm, sizeof(statm), "/proc/%d/statm", tid) > 0 && statm[0] != '0';
}

static void copy_name(char name[PROC_NAME_SIZE], const char *text, size_t length)
{
	memset(name, 0, PROC_NAME_SIZE);
	memcpy(name, text, MIN(length, PROC_NAME_SIZE - 1));
}

int procfs_name(pid_t pid, pid_t tid, char name[PROC_NAME_SIZE])
{
	char text[80];
	ssize_t length = file_read(AT_FDCWD, text, sizeof(text), "/proc/%d/task/%d/comm", pid, tid);

	if (length >= 0)
		copy_name(name, text, (size_t)length);
	return (int)MIN(length, 0);
}

int procfs_stat(pid_t pid, pid_t tid, struct proc_stat *stat)
{
	enum {
		STATE = 3,
		PPID,
		FLAGS = 9,
		CMINFLT = 11,
		UTIME = 14,
		STIME,
		CUTIME,
		CSTIME,
		NUM_THREADS = 20,
		STARTTIME = 22,
		RSS = 24,
		SIGIGNORE = 33,
		PROCESSOR = 39
	};
	char text[1024];
	uint64_t fields[PROCESSOR + 1];
	ssize_t length = tid ? file_read(AT_FDCWD, text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid)
	                     : file_read(AT_FDCWD, text, sizeof(text), "/proc/%d/stat", pid);
	/* The name may hold anything, brackets too. */
	char *open = strchr(text, '('), *at = strrchr(text, ')');

	if (!open || !at || strlen(at) < 4)
		return length < 0 ? (int)length : -ESRCH;
	copy_name(stat->name, open + 1, (size_t)(at - open - 1));
	stat->state = at[2];
	at += 3;
	for (int field = PPID; field <= PROCESSOR; field++)
		fields[field] = strtoull(at, &at, 10);
	stat->ppid = (pid_t)fields[PPID];
	stat->is_exiting = fields[FLAGS] & PF_EXITING;
	stat->is_kernel = fields[FLAGS] & PF_NO_USER_MODE;
	stat->is_reclaiming = fields[FLAGS] & PF_MEMALLOC;
	stat->is_forked = fields[FLAGS] & PF_FORKNOEXEC;
	stat->ignores_children = fields[SIGIGNORE] >> (SIGCHLD - 1) & 1;
	stat->rss_bytes = fields[RSS] * (uint64_t)getpagesize();
	stat->n_threads = fields[NUM_THREADS];
	stat->cpu = (int)fields[PROCESSOR];
	stat->start_ticks = fields[STARTTIME];
	stat->user_ns = ticks_to_ns(fields[UTIME]);
	stat->system_ns = ticks_to_ns(fields[STIME]);
	stat->reaped_faults = fields[CMINFLT];
	stat->reaped_user_ns = ticks_to_ns(fields[CUTIME]);
	stat->reaped_system_ns = ticks_to_ns(fields[CSTIME]);
	return 0;
}

/* The first number after the label, and if asked the last on its line, where there are several. */
static long status_field(const char *text, const char *label, long *last)
{
	const char *found = strstr(text, label);
	char *at = NULL;
	long first = found ? strtol(found + strlen(label), &at, 10) : 0;

	while (last && at && at[0] == '\t' && isdigit((unsigned char)at[1]))
		*last = strtol(at, &at, 10);
	return first;
}

/* It has no fixed size: all the task's groups are in it. */
static int read_status(pid_t id, char **text)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", id);

	ssize_t length = file_slurp(AT_FDCWD, path, PROC_FILE_MAX, text);

	if (!length)
		free(*text);
	return length > 0 ? 0 : (int)length ?: -ESRCH;
}

int procfs_voluntary_switches(pid_t tid, uint64_t *switches)
{
	char *text;
	int failure = read_status(tid, &text);

	if (failure)
		return failure;
	*switches = (uint64_t)status_field(text, "\nvoluntary_ctxt_switches:", NULL);
	free(text);
	return 0;
}

static uid_t second_uid(const char *text)
{
	const char *line = strstr(text, "\nUid:");
	char *second;

	if (!line)
		return 0;
	strtoul(line + strlen("\nUid:"), &second, 10);
	return (uid_t)strtoul(second, NULL, 10);
}

int procfs_status(pid_t id, struct proc_status *status)
{
	char *text;
	long inner_id = 0;
	int failure = read_status(id, &text);

	if (failure)
		return failure;
	status->pid = (pid_t)status_field(text, "\nTgid:", NULL);
	status->ppid = (pid_t)status_field(text, "\nPPid:", NULL);
	status->uid = (uid_t)status_field(text, "\nUid:", NULL);
	status->effective_uid = second_uid(text);
	status_field(text, "\nNSpid:", &inner_id);
	status->inner_id = (pid_t)inner_id;
	free(text);
	return 0;
}

int procfs_schedstat(pid_t pid, pid_t tid, struct proc_schedstat *schedstat)
{
	char text[80], *at;
	ssize_t length = file_read(AT_FDCWD, text, sizeof(text), "/proc/%d/task/%d/schedstat", pid, tid);

	if (length <= 0)
		return length ? (int)length : -ESRCH;
	schedstat->run_ns = strtoull(text, &at, 10);
	schedstat->wait_ns = strtoull(at, &at, 10);
	schedstat->time_slices = strtoull(at, NULL, 10);
	return 0;
}

int procfs_migrations(pid_t pid, pid_t tid, uint64_t *migrations)
{
	char text[4096];
	ssize_t length = file_read(AT_FDCWD, text, sizeof(text), "/proc/%d/task/%d/sched", pid, tid);
	const char *line = length > 0 ? strstr(text, "\nse.nr_migrations ") : NULL;

	if (!line || !strchr(line, ':'))
		return -ENOENT;
	*migrations = strtoull(strchr(line, ':') + 1, NULL, 10);
	return 0;
}

int procfs_io(pid_t pid, pid_t tid, uint64_t *read_bytes, uint64_t *write_bytes)
{
	char text[320];
	ssize_t length = tid ? file_read(AT_FDCWD, text, sizeof(text), "/proc/%d/task/%d/io", pid, tid)
	                     : file_read(AT_FDCWD, text, sizeof(text), "/proc/%d/io", pid);

	if (!strstr(text, "\nwrite_bytes:"))
		return length < 0 ? (int)length : -ESRCH;
	*read_bytes = (uint64_t)status_field(text, "\nread_bytes:", NULL);
	*write_bytes = (uint64_t)status_field(text, "\nwrite_bytes:", NULL);
	return 0;
}

uint64_t procfs_cpu_time(pid_t pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) ? 0 : clock_read(clock);
}

uint64_t procfs_ticked_time(pid_t pid)
{
	/* The two lowest bits of a CPU clock's id choose what it counts. 0 is the sum of user and system ticks. */
	const clockid_t kind_bits = 3;
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) ? 0 : clock_read(clock & ~kind_bits);
}

char *procfs_cgroup(pid_t pid, pid_t tid)
{
	static const char deleted[] = " (deleted)";
	char text[2 * PATH_MAX] = "\n";

	file_read(AT_FDCWD, text + 1, sizeof(text) - 1, "/proc/%d/task/%d/cgroup", pid, tid);

	const char *line = strstr(text, "\n0::");

	if (!line)
		return NULL;

	size_t length = strcspn(line += 4, "\n"), mark = strlen(deleted);

	/* A zombie's cgroup can be removed. */
	return mem_strndup(line,
	                   length > mark && strncmp(line + length - mark, deleted, mark) == 0 ? length - mark : length);
}

long procfs_last_pid(void)
{
	char text[128];

	file_read(AT_FDCWD, text, sizeof(text), "/proc/loadavg");

	const char *last = strrchr(text, ' ');

	return last ? strtol(last, NULL, 10) : -1;
}

long procfs_task_count(void)
{
	char text[128];

	file_read(AT_FDCWD, text, sizeof(text), "/proc/loadavg");

	const char *slash = strchr(text, '/');

	return slash ? strtol(slash + 1, NULL, 10) : -1;
}

int procfs_cpus(struct proc_cpu *cpus, int limit, uint64_t *forks)
{
	enum {
		USER,
		NICE,
		SYSTEM,
		IDLE,
		IOWAIT,
		IRQ,
		SOFTIRQ,
		STEAL,
		FIELDS
	};
	char *text;
	ssize_t length = file_slurp(AT_FDCWD, "/proc/stat", PROC_FILE_MAX, &text);

	memset(cpus, 0, (size_t)limit * sizeof(*cpus));
	if (length < 0)
		return (int)length;
	for (char *at = text; (at = strstr(at, "\ncpu"));) {
		long cpu = strtol(at + 4, &at, 10);
		uint64_t ns[FIELDS];

		for (int field = 0; field < FIELDS; field++)
			ns[field] = ticks_to_ns(strtoull(at, &at, 10));
		if (cpu >= 0 && cpu < limit)
			cpus[cpu] = (struct proc_cpu){ true, ns[USER] + ns[NICE], ns[SYSTEM] + ns[IRQ] + ns[SOFTIRQ],
				                       ns[IDLE] + ns[IOWAIT], ns[STEAL] };
	}
	*forks = (uint64_t)status_field(text, "\nprocesses ", NULL);
	free(text);
	return 0;
}

void procfs_softirqs(uint64_t *counts, int limit)
{
	char *text;

	memset(counts, 0, (size_t)limit * sizeof(*counts));
	if (file_slurp(AT_FDCWD, "/proc/softirqs", PROC_FILE_MAX, &text) < 0)
		return;
	/* The first line names the CPU of each column. */
	for (char *at = text; (at = strchr(at, ':'));) {
		at++;
		for (char *name = text; (name = strstr(name, "CPU"));) {
			long cpu = strtol(name + 3, &name, 10);
			uint64_t count = strtoull(at, &at, 10);

			if (cpu >= 0 && cpu < limit)
				counts[cpu] += count;
		}
	}
	free(text);
}

uint64_t procfs_ticks(uint64_t boot_ns)
{
	return boot_ns / ticks_to_ns(1);
}

uint64_t procfs_tick_ns(void)
{
	return ticks_to_ns(1);
}

uint64_t procfs_ticks_now(void)
{
	return procfs_ticks(clock_read(CLOCK_BOOTTIME));
}

int64_t procfs_clock_offset(const char *clock)
{
	char text[128];

	file_read(AT_FDCWD, text, sizeof(text), "/proc/self/timens_offsets");

	char *at = strstr(text, clock);
	int64_t seconds = at ? strtoll(at + strlen(clock), &at, 10) : 0;

	return at ? seconds * (int64_t)NS_PER_SECOND + strtoll(at, NULL, 10) : 0;
}

bool procfs_is_ours(void)
{
	char *text;
	long inner_id = 0;

	if (file_slurp(AT_FDCWD, "/proc/self/status", PROC_FILE_MAX, &text) < 0)
		return false;
	status_field(text, "\nNSpid:", &inner_id);
	free(text);
	return !inner_id;
}

bool procfs_hides_processes(void)
{
	mounts list = mounts_list("proc");
	bool hides = false;

	vec_each(mount, &list) {
		char *hidepid = strcmp(mount->target, "/proc") == 0 ? mount_option(mount, "hidepid") : NULL;
		char stat[8];

		/* Root and the mount's group see all. The first process is root's, unless this is a container of one's
		 * own. */
		hides |= hidepid && (file_read(AT_FDCWD, stat, sizeof(stat), "/proc/1/stat") <= 0 ||
		                     (geteuid() != 0 && !procfs_in_first_pid_namespace()));
		free(hidepid);
	}
	mounts_free(&list);
	return hides;
}

bool procfs_in_first_pid_namespace(void)
{
	struct stat link;

	/* A kernel without PID namespaces has no such link. */
	return stat("/proc/self/ns/pid", &link) ? errno == ENOENT : link.st_ino == FIRST_PID_NAMESPACE_INODE;
}

uint64_t procfs_boot(void)
{
	char id[64];
	ssize_t length = file_read(AT_FDCWD, id, sizeof(id), "/proc/sys/kernel/random/boot_id");

	return length > 0 ? hash_bytes(id, (size_t)length) : 0;
}
