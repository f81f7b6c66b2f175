#include "symbol/maps.h"

#include "machine/procfs.h"
#include "symbol/files.h"

#include <errno.h>
#include <signal.h>

#define DELETED " (deleted)"

/* The position of the first mapping that ends after the address. */
static size_t first_after(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->mappings.n;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (space->mappings.at[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void insert(struct space *space, size_t at, struct mapping mapping)
{
	size_t length = strlen(mapping.path), mark = strlen(DELETED);

	if (length > mark && strcmp(mapping.path + length - mark, DELETED) == 0)
		length -= mark;
	mapping.path = mem_strndup(mapping.path, length);
	(void)vec_push(&space->mappings);
	memmove(&space->mappings.at[at + 1], &space->mappings.at[at], (space->mappings.n - 1 - at) * sizeof(mapping));
	space->mappings.at[at] = mapping;
}

/* Makes sure that no mapping straddles the address. Returns the position of the first at or above it. */
static size_t split(struct space *space, uint64_t address)
{
	size_t at = first_after(space, address);

	if (at == space->mappings.n || space->mappings.at[at].start >= address)
		return at;

	struct mapping upper = space->mappings.at[at];

	upper.offset += address - upper.start;
	upper.start = space->mappings.at[at].end = address;
	insert(space, at + 1, upper);
	return at + 1;
}

void space_map(struct space *space, const struct mapping *mapping)
{
	if (mapping->end <= mapping->start)
		return;

	size_t first = split(space, mapping->start);

	for (size_t n = split(space, mapping->end) - first; n > 0; n--) {
		free(space->mappings.at[first].path);
		vec_remove(&space->mappings, first);
	}
	insert(space, first, *mapping);
}

static char *after_field(char *text)
{
	text += strcspn(text, " ");
	return text + strspn(text, " ");
}

/* start-end perms offset device inode path */
static void map_line(struct space *space, char *line)
{
	char *permissions = after_field(line), *offset = after_field(permissions);
	char *inode = after_field(after_field(offset)), *end;
	struct mapping mapping = { .start = strtoull(line, &end, 16), .path = after_field(inode) };

	if (*end != '-' || strlen(permissions) < 3 || permissions[2] != 'x')
		return;
	mapping.end = strtoull(end + 1, NULL, 16);
	mapping.offset = strtoull(offset, NULL, 16);
	mapping.inode = strtoull(inode, NULL, 10);
	mapping.path[strcspn(mapping.path, "\n")] = '\0';
	space_map(space, &mapping);
}

static void read_maps(struct space *space)
{
	pid_t living = process_living_id(space->pid);
	FILE *in = process_open_proc(living, "maps");
	char *line = NULL;
	size_t room = 0;

	while (in && getline(&line, &room, in) > 0)
		map_line(space, line);
	free(line);
	if (in)
		fclose(in);
	/* That thread may have exited meanwhile. */
	space->may_be_stale = living != space->pid && !procfs_has_memory(living);
}

static struct mapping *look_up(const struct space *space, uint64_t address)
{
	size_t at = first_after(space, address);

	return at < space->mappings.n && space->mappings.at[at].start <= address ? &space->mappings.at[at] : NULL;
}

struct mapping *space_find(struct space *space, uint64_t address)
{
	struct mapping *mapping = look_up(space, address);

	if (mapping || !space->may_be_stale)
		return mapping;
	read_maps(space);
	return look_up(space, address);
}

static void space_clear(struct space *space)
{
	vec_each(mapping, &space->mappings)
		free(mapping->path);
	vec_free(&space->mappings);
	symtab_free(&space->jit);
	*space = (struct space){ .pid = space->pid, .used = true };
}

static struct space *spaces_add(struct spaces *spaces, pid_t pid)
{
	size_t at = index_add(&spaces->index, &pid, sizeof(pid), spaces->all.n);

	if (at == spaces->all.n)
		*vec_push(&spaces->all) = mem_alloc(1, sizeof(struct space));
	spaces->all.at[at]->pid = pid;
	spaces->all.at[at]->used = true;
	return spaces->all.at[at];
}

struct space *spaces_get(struct spaces *spaces, pid_t pid)
{
	size_t known = spaces->all.n;
	struct space *space = spaces_add(spaces, pid);

	if (spaces->all.n > known)
		read_maps(space);
	return space;
}

void spaces_reread(struct spaces *spaces, pid_t pid)
{
	read_maps(spaces_add(spaces, pid));
}

void spaces_fork(struct spaces *spaces, pid_t parent, pid_t child)
{
	if (parent == child)
		return;

	const struct space *from = spaces_get(spaces, parent);
	struct space *to = spaces_add(spaces, child);

	space_clear(to);
	vec_each(mapping, &from->mappings)
		insert(to, to->mappings.n, *mapping);
	to->may_be_stale = from->may_be_stale || from->mappings.n == 0;
}

void spaces_exec(struct spaces *spaces, pid_t pid)
{
	space_clear(spaces_add(spaces, pid));
}

void spaces_doubt(struct spaces *spaces)
{
	vec_each(space, &spaces->all)
		(*space)->may_be_stale = true;
}

void spaces_sweep(struct spaces *spaces)
{
	size_t n = 0;

	index_free(&spaces->index);
	vec_each(item, &spaces->all) {
		struct space *space = *item;

		if (!space->used && !procfs_exists(space->pid)) {
			space_clear(space);
			free(space);
			continue;
		}
		space->used = false;
		vec_each(mapping, &space->mappings)
			if (mapping->object)
				mapping->object->idle = 0;
		index_add(&spaces->index, &space->pid, sizeof(space->pid), n);
		spaces->all.at[n++] = space;
	}
	spaces->all.n = n;
}

void spaces_free(struct spaces *spaces)
{
	vec_each(space, &spaces->all) {
		space_clear(*space);
		free(*space);
	}
	vec_free(&spaces->all);
	index_free(&spaces->index);
}
