#include "symbol/files.h"

#include "base/file.h"
#include "machine/privilege.h"
#include "machine/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FILE_SIZE_MAX (INT64_C(4) << 30)

pid_t process_living_id(pid_t pid)
{
	pid_list tids = { 0 };

	if (!procfs_has_memory(pid))
		procfs_threads(pid, &tids);
	for (size_t i = tids.n; i-- > 0;)
		if (procfs_has_memory(tids.at[i])) {
			pid = tids.at[i];
			break;
		}
	vec_free(&tids);
	return pid;
}

static int open_proc(pid_t pid, const char *name, int flags)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	privilege_raise();
	int fd = open(path, flags | O_CLOEXEC);
	privilege_lower();
	return fd;
}

static FILE *as_stream(int fd)
{
	FILE *in = fd < 0 ? NULL : fdopen(fd, "r");

	if (!in)
		file_close(&fd);
	return in;
}

int process_open_root(pid_t pid)
{
	/* With file capabilities, another user's namespace could show files that our user cannot reach from here. */
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	return privilege_is_borrowed() ? open(path, O_PATH | O_CLOEXEC) : open_proc(pid, "root", O_PATH);
}

FILE *process_open_proc(pid_t pid, const char *name)
{
	return as_stream(open_proc(pid, name, O_RDONLY));
}

int file_locate(int root, const char *path, int flags)
{
	struct open_how how = { .flags = (unsigned)(O_PATH | O_CLOEXEC | flags), .resolve = RESOLVE_IN_ROOT };

	return root < 0 ? open(path, (int)how.flags) : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

int file_open_regular(int root, const char *path, int flags, struct stat *status)
{
	/* Opening a device has effects, so look before opening. */
	int handle = file_locate(root, path, flags);
	int fd = -1;

	if (handle >= 0 && fstat(handle, status) == 0 && S_ISREG(status->st_mode) && status->st_size <= FILE_SIZE_MAX) {
		char again[32];

		snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
		fd = open(again, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	file_close(&handle);
	return fd;
}

bool process_file_is_denied(pid_t pid, const char *path)
{
	pid_t living = process_living_id(pid);
	int root = process_open_root(living);
	/* The root of a process that is exiting is refused to anybody. */
	bool denied = root < 0 && errno == EACCES && procfs_has_memory(living);

	denied |= faccessat(root, root < 0 ? path : path + strspn(path, "/"), R_OK, AT_EACCESS) && errno == EACCES;
	file_close(&root);
	return denied;
}
