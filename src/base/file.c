#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static __attribute__((format(printf, 4, 0))) ssize_t read_once(int dir, char *buffer, size_t size, const char *format,
                                                               va_list args)
{
	char path[PATH_MAX];

	buffer[0] = '\0';
	if (vsnprintf(path, sizeof(path), format, args) >= (int)sizeof(path))
		return -ENAMETOOLONG;

	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;

	ssize_t length = read(fd, buffer, size - 1);

	if (length < 0)
		length = -errno;
	close(fd);
	if (length > 0 && buffer[length - 1] == '\n')
		length--;
	buffer[MAX(length, 0)] = '\0';
	return length;
}

ssize_t file_read(int dir, char *buffer, size_t size, const char *path_format, ...)
{
	va_list args;

	va_start(args, path_format);
	ssize_t length = read_once(dir, buffer, size, path_format, args);
	va_end(args);
	return length;
}

int file_read_long(int dir, long *value, const char *path_format, ...)
{
	char text[32], *end;
	va_list args;

	va_start(args, path_format);
	ssize_t length = read_once(dir, text, sizeof(text), path_format, args);
	va_end(args);
	if (length < 0)
		return (int)length;

	long number = strtol(text, &end, 10);

	if (end == text || *end)
		return -EINVAL;
	*value = number;
	return 0;
}

ssize_t file_slurp(int dir, const char *path, size_t limit, char **text)
{
	int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	size_t length = 0, room = 0;
	ssize_t got;

	*text = NULL;
	if (fd < 0)
		return -errno;
	do {
		if (length == room) {
			room = MAX(2 * room, 4096);
			*text = mem_resize(*text, room + 1, 1);
		}
		got = read(fd, *text + length, room - length);
		length += (size_t)MAX(got, 0);
	} while (got > 0 && length <= limit);

	int failure = got < 0 ? errno : length > limit ? EFBIG : 0;

	close(fd);
	if (failure) {
		free(*text);
		*text = NULL;
		return -failure;
	}
	(*text)[length] = '\0';
	return (ssize_t)length;
}

void file_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

strings folder_list(int dir, const char *path)
{
	strings names = { 0 };
	struct dirent **entries = NULL;
	int n = scandirat(dir, path, &entries, NULL, versionsort);

	for (int i = 0; i < n; i++) {
		if (folder_name_is_plain(entries[i]->d_name))
			strings_add(&names, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return names;
}

bool folder_name_is_plain(const char *name)
{
	return *name && *name != '.' && !strchr(name, '/');
}

int file_open_temporary(void)
{
	int fd = open(getenv("TMPDIR") ?: "/tmp", O_TMPFILE | O_RDWR | O_APPEND | O_CLOEXEC, 0600);

	return fd >= 0 ? fd : memfd_create("grouptop", MFD_CLOEXEC);
}
