#include "machine/mounts.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

/* A line of mountinfo starts with these. Then come optional fields, " - ", the type, the source and its options. */
enum {
	FIELD_ID,
	FIELD_PARENT,
	FIELD_DEVICE,
	FIELD_ROOT,
	FIELD_TARGET,
	LEADING_FIELDS
};

/* The kernel writes white space and backslashes in a path as \ and three octal digits. */
static char *unescape(char *path)
{
	char *to = path;

	for (const char *from = path; *from; to++) {
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			*to = (char)strtol((char[]){ from[1], from[2], from[3], '\0' }, NULL, 8);
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
	return path;
}

/* Before Linux 5.8 the kernel does not tell which mount a path is on, and the device has to do. */
static bool is_reachable(const char *target, const char *id, const char *device)
{
	struct statx found;
	char its_device[32];

	if (statx(AT_FDCWD, target, 0, STATX_MNT_ID, &found))
		return false;
	if (found.stx_mask & STATX_MNT_ID)
		return found.stx_mnt_id == strtoull(id, NULL, 10);
	snprintf(its_device, sizeof(its_device), "%u:%u", found.stx_dev_major, found.stx_dev_minor);
	return strcmp(its_device, device) == 0;
}

static void add_if_of_type(mounts *list, char *line, const char *type)
{
	char *fields[LEADING_FIELDS], *tail = strstr(line, " - ");

	for (size_t i = 0; i < LEADING_FIELDS; i++)
		fields[i] = strsep(&line, " ");
	if (!tail || !line)
		return;
	tail += strlen(" - ");
	if (strcmp(strsep(&tail, " "), type) != 0)
		return;
	strsep(&tail, " "); /* the source, which may be empty */

	const char *target = unescape(fields[FIELD_TARGET]);

	if (tail && is_reachable(target, fields[FIELD_ID], fields[FIELD_DEVICE]))
		*vec_push(list) = (struct mount){ mem_strdup(target), mem_strdup(unescape(fields[FIELD_ROOT])),
			                          mem_strndup(tail, strcspn(tail, "\n")) };
}

mounts mounts_list(const char *type)
{
	FILE *file = fopen("/proc/self/mountinfo", "re");
	mounts list = { 0 };
	char *line = NULL;
	size_t room = 0;

	if (!file)
		return list;
	while (getline(&line, &room, file) > 0)
		add_if_of_type(&list, line, type);
	free(line);
	fclose(file);
	return list;
}

char *mount_option(const struct mount *mount, const char *name)
{
	char *options = mem_strdup(mount->options), *rest = options, *found = NULL;

	for (char *value; !found && (value = strsep(&rest, ","));)
		if (strcmp(strsep(&value, "="), name) == 0)
			found = mem_strdup(value);
	free(options);
	return found;
}

void mounts_free(mounts *list)
{
	vec_each(mount, list) {
		free(mount->target);
		free(mount->root);
		free(mount->options);
	}
	vec_free(list);
}
