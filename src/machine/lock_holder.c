#include "machine/lock_holder.h"

#include "base/file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/uio.h>

#define CONTENDED 2
#define MUTEX_SHARED 128 /* among processes */
#define MUTEX_KINDS 1024

/* The start of glibc's pthread_mutex_t. */
struct mutex {
	uint32_t word, recursion, owner, users, kind;
};

/* A lock has the id that its holder has in its own PID namespace. Within one, only the waiter's process is searched. */
static pid_t find_thread(pid_t pid, pid_t waiter, pid_t own_id, bool is_shared)
{
	struct proc_status status;
	pid_list tids = { 0 };
	pid_t found = 0;

	if (procfs_status(waiter, &status) == 0 && !status.inner_id)
		return is_shared || procfs_has_thread(pid, own_id) ? own_id : 0;
	procfs_threads(pid, &tids);
	vec_each(tid, &tids)
		if (!found && procfs_status(*tid, &status) == 0 && status.inner_id == own_id)
			found = *tid;
	vec_free(&tids);
	return found;
}

pid_t lock_holder_of_futex(pid_t pid, pid_t tid, uint64_t address)
{
	struct mutex mutex;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's */
	struct iovec ours = { &mutex, sizeof(mutex) }, theirs = { (void *)address, sizeof(mutex) };

	if (process_vm_readv(tid, &ours, 1, &theirs, 1, 0) != sizeof(mutex) || !mutex.owner || !mutex.users ||
	    mutex.kind >= MUTEX_KINDS)
		return 0;
	if (mutex.word != CONTENDED && mutex.word != (FUTEX_WAITERS | mutex.owner))
		return 0;
	return find_thread(pid, tid, (pid_t)(mutex.owner & FUTEX_TID_MASK), mutex.kind & MUTEX_SHARED);
}

/* "1: FLOCK  ADVISORY  WRITE 4312 fe:01:1234 0 EOF", and after it each waiter in the same form behind an arrow. */
pid_t lock_holder_of_file(pid_t pid, uint64_t inode)
{
	FILE *in = fopen("/proc/locks", "re");
	char line[256];
	pid_t holder = 0, found = 0;

	while (in && !found && fgets(line, sizeof(line), in)) {
		const char *access = strstr(line, "WRITE ") ?: strstr(line, "READ ");
		pid_t taker = access ? (pid_t)strtol(strchr(access, ' '), NULL, 10) : 0;

		if (!strstr(line, "->"))
			holder = MAX(taker, 0);
		else if (taker == pid && strtoull(strrchr(line, ':') + 1, NULL, 10) == inode)
			found = holder;
	}
	if (in)
		fclose(in);
	return found;
}

/* Each descriptor through which a lock is held lists it in the form of /proc/locks, whichever process took it. */
static bool has_lock(const char *fdinfo, const char *pattern)
{
	char text[4096];

	return file_read(AT_FDCWD, text, sizeof(text), "%s", fdinfo) > 0 && fnmatch(pattern, text, 0) == 0;
}

bool lock_holder_shares_file(pid_t holder, uint64_t inode)
{
	char *pattern = mem_printf("*lock:* %d *:%" PRIu64 " *", holder, inode), *own = mem_printf("/proc/%d/", holder);
	bool is_shared = false;
	glob_t found = { 0 };

	glob("/proc/[0-9]*/fdinfo/*", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && !is_shared; i++)
		is_shared = strncmp(found.gl_pathv[i], own, strlen(own)) != 0 && has_lock(found.gl_pathv[i], pattern);
	globfree(&found);
	free(pattern);
	free(own);
	return is_shared;
}
