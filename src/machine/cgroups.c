#include "machine/cgroups.h"

#include "base/file.h"
#include "machine/mounts.h"
#include "machine/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define THREADS_FILE_MAX ((size_t)64 << 20)
#define USUAL_TARGET "/sys/fs/cgroup"

/* The mount in use. Mounts and namespaces belong to the process, and so does this. */
static struct {
	mounts all;
	const struct mount *mount; /* NULL: there is none */
	bool listed;
	strings ancestors; /* of our namespace's root, from that root up, as paths from the mount; NULL until known */
} state;

static const struct mount *mount_in_use(void)
{
	if (state.listed)
		return state.mount;
	state.listed = true;
	state.all = mounts_list("cgroup2");
	/* Where users look for it, or else the first. */
	vec_each(mount, &state.all)
		if (!state.mount || (cgroups_contains(USUAL_TARGET, mount->target) &&
		                     !cgroups_contains(USUAL_TARGET, state.mount->target)))
			state.mount = mount;
	return state.mount;
}

/* What is left of a path below one of its ancestors, with a slash. */
static const char *below(const char *top, const char *path)
{
	return !top[1] ? path : path[strlen(top)] ? path + strlen(top) : "/";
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
	int fd = mount_in_use() ? open(state.mount->target, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	return fd < 0 ? -ENOENT : fd;
}

char *cgroups_folder(const char *path)
{
	return mem_printf("%s%s", mount_in_use() ? state.mount->target : USUAL_TARGET, path);
}

static char *tidy(const char *typed)
{
	char *path = mem_strdup(""), *parts = mem_strdup(typed), *rest;

	for (char *part = strtok_r(parts, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
		if (strcmp(part, "..") == 0)
			*(strrchr(path, '/') ?: path) = '\0';
		else if (strcmp(part, ".") != 0)
			mem_append(&path, "/%s", part);
	}
	if (!*path)
		mem_append(&path, "/");
	free(parts);
	return path;
}

char *cgroups_normalise(const char *typed)
{
	char *path = tidy(typed);
	const char *rest = path;

	if (!mount_in_use())
		return path;
	vec_each(mount, &state.all) {
		if (*typed == '/' && cgroups_contains(mount->target, path)) {
			state.mount = mount;
			rest = below(mount->target, path);
		}
	}

	int fd = cgroups_open();

	if (rest == path && !cgroups_id(fd, path) && cgroups_contains(state.mount->root, path))
		rest = below(state.mount->root, path);
	file_close(&fd);

	char *result = mem_strdup(rest);

	free(path);
	return result;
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

struct search {
	int mount;
	pid_t tid;
	char *path;
};

static void look_for_thread(void *context, uint64_t id, const char *path)
{
	struct search *search = context;
	char *file = mem_printf("%s/cgroup.threads", relative(path)), *text = NULL;

	(void)id;
	if (!search->path && file_slurp(search->mount, file, THREADS_FILE_MAX, &text) > 0)
		for (char *at = text; !search->path && *at; at += strcspn(at, "\n"), at += *at == '\n')
			if (strtol(at, NULL, 10) == search->tid)
				search->path = mem_strdup(path);
	free(text);
	free(file);
}

/* How many "/.." a path starts with. */
static size_t levels_up(const char *path)
{
	size_t n = 0;

	while (cgroups_contains("/..", path + 3 * n))
		n++;
	return n;
}

/* /proc does not name what lies above our namespace's root. The cgroup that lists the thread does, once for all. */
static char *place_above_namespace(pid_t tid, size_t ups, const char *rest)
{
	while (state.ancestors.n <= ups)
		(void)vec_push(&state.ancestors);
	if (!state.ancestors.at[ups]) {
		struct search search = { cgroups_open(), tid, NULL };

		cgroups_walk(search.mount, "/", look_for_thread, &search);
		file_close(&search.mount);

		size_t length =
			search.path && strlen(search.path) > strlen(rest) ? strlen(search.path) - strlen(rest) : 0;

		/* It may have moved meanwhile. */
		if (length && strcmp(search.path + length, rest) == 0) {
			size_t depth = 0;

			for (size_t i = 0; i < length; i++)
				depth += search.path[i] == '/' && search.path[i + 1];
			if (depth + ups == levels_up(state.mount->root))
				state.ancestors.at[ups] = mem_strndup(search.path, length);
		}
		if (!state.ancestors.at[ups])
			return search.path;
		free(search.path);
	}
	return mem_printf("%s%s", state.ancestors.at[ups], rest);
}

char *cgroups_of_thread(pid_t pid, pid_t tid)
{
	char *seen = mount_in_use() ? procfs_cgroup(pid, tid) : NULL, *path;

	if (!seen)
		return NULL;

	const char *root = state.mount->root;
	size_t ups = levels_up(seen), root_ups = levels_up(root);

	if (ups < root_ups && !root[3 * root_ups])
		path = place_above_namespace(tid, ups, seen[1] ? seen + 3 * ups : "");
	else
		path = mem_strdup(ups == root_ups && cgroups_contains(root, seen) ? below(root, seen) : "");
	free(seen);
	return path;
}

bool cgroups_is_threaded(const char *path)
{
	char type[32];

	return mount_in_use() &&
	       file_read(AT_FDCWD, type, sizeof(type), "%s%s/cgroup.type", state.mount->target, path) > 0 &&
	       strcmp(type, "threaded") == 0;
}

bool cgroups_usage_ns(int mount, const char *path, uint64_t *ns)
{
	static const char label[] = "usage_usec ";
	char text[64];

	if (!path[1] && faccessat(mount, "cgroup.type", F_OK, 0))
		return false;
	if (file_read(mount, text, sizeof(text), "%s/cpu.stat", relative(path)) <= 0 ||
	    strncmp(text, label, strlen(label)) != 0)
		return false;
	*ns = strtoull(text + strlen(label), NULL, 10) * 1000;
	return true;
}

bool cgroups_have_cpu_limits(int mount)
{
	char names[256], *rest;

	file_read(mount, names, sizeof(names), "cgroup.controllers");
	for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
		if (strcmp(name, "cpu") == 0)
			return true;
	return false;
}

bool cgroups_cpus(int mount, const char *path, struct cpuset *cpus)
{
	char *ancestor = mem_strdup(path), list[4096];
	bool is_found = false;

	for (char *slash; !is_found && (slash = strrchr(ancestor, '/')); *slash = '\0')
		is_found = file_read(mount, list, sizeof(list), "%s/cpuset.cpus.effective", relative(ancestor)) > 0;
	free(ancestor);
	*cpus = (struct cpuset){ 0 };
	return is_found && cpuset_parse(cpus, list);
}

bool cgroups_throttled_ns(int mount, const char *path, uint64_t *ns)
{
	static const char label[] = "\nthrottled_usec ";
	char text[1024];

	*ns = 0;
	/* Reading cpu.stat makes the kernel add up the whole subtree, so look first whether it can have had a limit. */
	if (file_read(mount, text, sizeof(text), "%s/cpu.max", relative(path)) <= 0)
		return false;
	file_read(mount, text, sizeof(text), "%s/cpu.stat", relative(path));

	const char *line = strstr(text, label);

	*ns = line ? strtoull(line + strlen(label), NULL, 10) * 1000 : 0;
	return true;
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
