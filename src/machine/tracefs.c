#include "machine/tracefs.h"

#include "base/file.h"
#include "machine/privilege.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_folder(int dir, const char *path)
{
	int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* The mount is attached nowhere, and goes away with the last descriptor below it. */
static int open_detached(void)
{
	int mount = -1;

	privilege_raise();

	int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context >= 0 && syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	privilege_lower();

	int events = mount < 0 ? -ENOENT : open_folder(mount, "events");

	file_close(&mount);
	file_close(&context);
	return events;
}

int tracefs_open(const struct machine *machine)
{
	int events = open_folder(machine->root, "sys/kernel/tracing/events");

	if (events != -ENOENT)
		return events < 0 ? -EACCES : events;
	if (!privilege_is_borrowed())
		events = open_detached();
	/* Last, because a look into this folder makes the kernel mount tracefs there. */
	if (events < 0)
		events = open_folder(machine->root, "sys/kernel/debug/tracing/events");
	return events < 0 ? -ENOENT : events;
}

/* A name without wildcards needs no listing; whether it is there shows later. */
static strings match_names(int dir, const char *path, const char *pattern)
{
	strings matches = { 0 };

	if (!strpbrk(pattern, "*?[")) {
		if (folder_name_is_plain(pattern))
			strings_add(&matches, pattern);
		return matches;
	}

	strings names = folder_list(dir, path);

	vec_each(name, &names)
		if (fnmatch(pattern, *name, 0) == 0)
			strings_add(&matches, *name);
	strings_free(&names);
	return matches;
}

static bool has_id(int events, const char *system, const char *name)
{
	char *path = mem_printf("%s/%s/id", system, name);
	bool there = faccessat(events, path, F_OK, 0) == 0 || errno == EACCES;

	free(path);
	return there;
}

strings tracefs_match(int events, const char *system, const char *name)
{
	strings systems = match_names(events, ".", system), found = { 0 };

	vec_each(folder, &systems) {
		strings names = match_names(events, *folder, name);

		vec_each(event, &names)
			if (has_id(events, *folder, *event))
				*vec_push(&found) = mem_printf("%s:%s", *folder, *event);
		strings_free(&names);
	}
	strings_free(&systems);
	return found;
}

int tracefs_read_id(int events, const char *tracepoint, uint64_t *id)
{
	int colon = (int)strcspn(tracepoint, ":");
	long number = 0;
	int status = file_read_long(events, &number, "%.*s/%s/id", colon, tracepoint, tracepoint + colon + 1);

	*id = (uint64_t)number;
	return status;
}

/* Each has a line such as "field:char prev_comm[16];  offset:8; ...". */
char *tracefs_read_fields(int events, const char *tracepoint)
{
	int colon = (int)strcspn(tracepoint, ":");
	char format[4096], *fields = mem_strdup("");

	file_read(events, format, sizeof(format), "%.*s/%s/format", colon, tracepoint, tracepoint + colon + 1);
	for (const char *at = format; (at = strstr(at, "field:")); at++) {
		const char *end = strchrnul(at, ';'), *space = memrchr(at, ' ', (size_t)(end - at));

		if (space && strncmp(space + 1, "common_", strlen("common_")) != 0)
			mem_append(&fields, "%s%.*s", *fields ? ", " : "", (int)strcspn(space + 1, "[;"), space + 1);
	}
	return fields;
}

long tracefs_field_offset(int events, const char *tracepoint, const char *field)
{
	int colon = (int)strcspn(tracepoint, ":");
	char format[4096], *label = mem_printf(" %s;\toffset:", field);

	file_read(events, format, sizeof(format), "%.*s/%s/format", colon, tracepoint, tracepoint + colon + 1);

	const char *at = strstr(format, label);
	long offset = at ? strtol(at + strlen(label), NULL, 10) : -ENOENT;

	free(label);
	return offset;
}
