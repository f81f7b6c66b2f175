#include "record/folder_space.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEW_FILE ".grouptop-new.tmp"
#define DISK_BLOCK_SIZE 4096

static uint64_t size_on_disk(uint64_t size)
{
	return (size + DISK_BLOCK_SIZE - 1) / DISK_BLOCK_SIZE * DISK_BLOCK_SIZE;
}

static int lock_folder(struct folder_space *space)
{
	if (mkdir(space->folder.path, 0700) && errno != EEXIST)
		return -errno;

	int fd = open(space->folder.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int status = fd < 0 || flock(fd, LOCK_EX | LOCK_NB) ? -errno : 0;

	file_close(status ? &fd : &space->fd);
	if (!status)
		space->fd = fd;
	return status == -EWOULDBLOCK ? -EBUSY : status;
}

int folder_space_open(struct folder_space *space, const char *path, struct folder_limits limits, struct error *error)
{
	*space = (struct folder_space){ .folder.path = folder_path_new(path), .limits = limits, .fd = -1 };

	int status = folder_space_review(space);

	if (!status && faccessat(space->fd, ".", W_OK, AT_EACCESS))
		status = -errno;
	/* Its times would not follow on from theirs. */
	vec_each(file, &space->folder.files)
		if (!status && file->failure == EACCES)
			return error_set(error, EACCES, "cannot record to '%s': it holds another user's recordings",
			                 path);
	if (status)
		return error_set(error, -status, "cannot record to '%s': %s", path,
		                 status == -EBUSY ? "another grouptop is recording to it" : strerror(-status));
	return 0;
}

void folder_space_close(struct folder_space *space)
{
	file_close(&space->fd);
	folder_clear(&space->folder);
	free(space->folder.path);
}

static bool is_still_there(const struct folder_space *space)
{
	struct stat held, named;

	return fstat(space->fd, &held) == 0 && stat(space->folder.path, &named) == 0 && held.st_dev == named.st_dev &&
	       held.st_ino == named.st_ino;
}

int folder_space_review(struct folder_space *space)
{
	int status = is_still_there(space) ? 0 : lock_folder(space);

	folder_clear(&space->folder);
	space->bytes = 0;
	if (status)
		return status;
	folder_look(&space->folder);
	vec_each(file, &space->folder.files)
		space->bytes += folder_owns(&space->folder, file) ? size_on_disk(file->size) : 0;
	return 0;
}

/* By both clocks, since a time of day that was wrong at one boot is no reason to lose all that came before. */
static bool is_too_old(const struct folder_space *space, struct folder_file *file, struct folder_time now)
{
	struct folder_time end = folder_time_after(file->label.start, folder_file_duration(&space->folder, file));
	uint64_t by_wall = MAX(now.wall_ns, end.wall_ns) - MIN(now.wall_ns, end.wall_ns);

	return MIN(since(now.timeline_ns, end.timeline_ns), by_wall) > space->limits.ns;
}

/* The oldest of its own, if that must go; else NULL. */
static struct folder_file *find_due(struct folder_space *space, uint64_t room, struct folder_time now,
                                    uint64_t spared_number)
{
	vec_each(file, &space->folder.files)
		if (folder_owns(&space->folder, file))
			return file->number != spared_number && (space->bytes > room || is_too_old(space, file, now))
			               ? file
			               : NULL;
	return NULL;
}

void folder_space_make_room(struct folder_space *space, uint64_t more, struct folder_time now, uint64_t spared_number)
{
	uint64_t room = since(space->limits.bytes, size_on_disk(more));

	/* Since they were listed, somebody may have made room, or put a file of their own in the place of one. */
	if (find_due(space, room, now, spared_number))
		folder_space_review(space);
	for (struct folder_file *file; (file = find_due(space, room, now, spared_number));) {
		if (unlinkat(space->fd, file->name, 0) == 0 || errno == ENOENT)
			space->bytes -= MIN(space->bytes, size_on_disk(file->size));
		file->label = (struct file_label){ 0 };
	}
}

int folder_space_append(struct folder_space *space, int fd, uint64_t size, const bytes *more)
{
	for (size_t done = 0; done < more->n;) {
		ssize_t written = pwrite(fd, more->at + done, more->n - done, (off_t)(size + done));
		int failure = errno;

		if (written < 0 && failure != EINTR)
			return ftruncate(fd, (off_t)size) ? -errno : -failure;
		done += (size_t)MAX(written, 0);
	}
	space->bytes += size_on_disk(size + more->n) - size_on_disk(size);
	return 0;
}

int folder_space_add_file(struct folder_space *space, const struct file_label *label, const bytes *start)
{
	unlinkat(space->fd, NEW_FILE, 0);

	int fd = openat(space->fd, NEW_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int status = fd < 0 ? -errno : folder_space_append(space, fd, 0, start);
	char *name = folder_file_name(label);

	/* With no label after a power cut, it could not be told from somebody else's file, and would stay for ever. */
	if (!status && fdatasync(fd))
		status = -errno;
	/* The lock tells a replay that more will come. */
	if (!status)
		fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
	if (!status && renameat(space->fd, NEW_FILE, space->fd, name))
		status = -errno;
	if (status) {
		unlinkat(space->fd, NEW_FILE, 0);
		file_close(&fd);
	}
	free(name);
	return status ?: fd;
}
