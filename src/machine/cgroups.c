#include "machine/cgroups.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char *mount_point(void)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	char *found = NULL;

	if (!table)
		return NULL;
	for (const struct mntent *mount; !found && (mount = getmntent(table));)
		if (strcmp(mount->mnt_type, "cgroup2") == 0)
			found = mem_strdup(mount->mnt_dir);
	endmntent(table);
	return found;
}

static const char *relative(const char *path)
{
	return path[1] ? path + 1 : ".";
}

int cgroups_open_path(int mount, const char *path)
{
	int fd = openat(mount, relative(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int cgroups_open(void)
{
	char *path = mount_point();
	int fd = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	free(path);
	return fd < 0 ? -ENOENT : fd;
}

char *cgroups_normalise(const char *typed)
{
	char *mount = mount_point(), *path = mem_strdup(""), *rest;
	char *parts = mem_strdup(mount && cgroups_contains(mount, typed) ? typed + strlen(mount) : typed);

	for (char *part = strtok_r(parts, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
		if (strcmp(part, "..") == 0)
			*(strrchr(path, '/') ?: path) = '\0';
		else if (strcmp(part, ".") != 0)
			mem_append(&path, "/%s", part);
	}
	if (!*path)
		mem_append(&path, "/");
	free(parts);
	free(mount);
	return path;
}

uint64_t cgroups_id(int mount, const char *path)
{
	struct stat folder;

	return fstatat(mount, relative(path), &folder, 0) == 0 && S_ISDIR(folder.st_mode) ? folder.st_ino : 0;
}

bool cgroups_contains(const char *top, const char *path)
{
	size_t length = strlen(top);

	return strncmp(top, path, length) == 0 && (length == 1 || path[length] == '/' || !path[length]);
}

uint64_t cgroups_throttled_ns(int mount, const char *path)
{
	static const char label[] = "\nthrottled_usec ";
	char text[1024];

	/* Reading cpu.stat makes the kernel add up the whole subtree, so look at the limit first. */
	if (file_read(mount, text, sizeof(text), "%s/cpu.max", relative(path)) <= 0 || text[0] == 'm')
		return 0;
	file_read(mount, text, sizeof(text), "%s/cpu.stat", relative(path));

	const char *line = strstr(text, label);

	return line ? strtoull(line + strlen(label), NULL, 10) * 1000 : 0;
}

void cgroups_walk(int mount, const char *top, cgroups_visit *visit, void *context)
{
	strings waiting = { 0 };

	strings_add(&waiting, top);
	visit(context, cgroups_id(mount, top), top);
	for (size_t i = 0; i < waiting.n; i++) {
		int fd = cgroups_open_path(mount, waiting.at[i]);
		DIR *dir = fd < 0 ? NULL : fdopendir(fd);

		if (!dir) {
			file_close(&fd);
			continue;
		}
		for (const struct dirent *entry; (entry = readdir(dir));) {
			if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
			    strcmp(entry->d_name, "..") == 0)
				continue;

			char *path = mem_printf("%s/%s", waiting.at[i][1] ? waiting.at[i] : "", entry->d_name);

			visit(context, entry->d_ino, path);
			*vec_push(&waiting) = path;
		}
		closedir(dir);
	}
	strings_free(&waiting);
}
