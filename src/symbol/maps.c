#include "symbol/maps.h"

#include "base/file.h"
#include "scope/task_exits.h"
#include "symbol/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#define JVM_FRAME_POINTERS "-XX:+PreserveFramePointer"
#define ARGUMENTS_SIZE_MAX ((size_t)8 << 20)
#define DELETED " (deleted)"
#define FORKS_FOLLOWED 8

/* The position of the first mapping that ends after the address. */
static size_t first_after(const struct maps *maps, uint64_t address)
{
	size_t low = 0, high = maps->mappings.n;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (maps->mappings.at[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void insert(struct maps *maps, size_t at, struct mapping mapping)
{
	size_t length = strlen(mapping.path), mark = strlen(DELETED);

	if (length > mark && strcmp(mapping.path + length - mark, DELETED) == 0)
		length -= mark;
	mapping.path = mem_strndup(mapping.path, length);
	maps->is_jvm |= strcmp(basename(mapping.path), "libjvm.so") == 0;
	(void)vec_push(&maps->mappings);
	memmove(&maps->mappings.at[at + 1], &maps->mappings.at[at], (maps->mappings.n - 1 - at) * sizeof(mapping));
	maps->mappings.at[at] = mapping;
}

/* Makes sure that no mapping straddles the address. Returns the position of the first at or above it. */
static size_t split(struct maps *maps, uint64_t address)
{
	size_t at = first_after(maps, address);

	if (at == maps->mappings.n || maps->mappings.at[at].start >= address)
		return at;

	struct mapping upper = maps->mappings.at[at];

	upper.offset += address - upper.start;
	upper.start = maps->mappings.at[at].end = address;
	insert(maps, at + 1, upper);
	return at + 1;
}

void maps_map(struct maps *maps, const struct mapping *mapping)
{
	if (mapping->end <= mapping->start)
		return;

	size_t first = split(maps, mapping->start);

	for (size_t n = split(maps, mapping->end) - first; n > 0; n--) {
		free(maps->mappings.at[first].path);
		vec_remove(&maps->mappings, first);
	}
	insert(maps, first, *mapping);
}

static char *after_field(char *text)
{
	text += strcspn(text, " ");
	return text + strspn(text, " ");
}

/* start-end perms offset device inode path */
bool mapping_parse(struct mapping *mapping, char *line)
{
	char *permissions = after_field(line), *offset = after_field(permissions);
	char *inode = after_field(after_field(offset)), *end;

	*mapping = (struct mapping){ .start = strtoull(line, &end, 16), .path = after_field(inode) };
	mapping->end = *end == '-' ? strtoull(end + 1, NULL, 16) : 0;
	mapping->offset = strtoull(offset, NULL, 16);
	mapping->inode = strtoull(inode, NULL, 10);
	mapping->path[strcspn(mapping->path, "\n")] = '\0';
	return strlen(permissions) >= 3 && permissions[2] == 'x';
}

static void read_maps(struct maps *maps)
{
	pid_t living = process_living_id(maps->pid);
	FILE *in = process_open_proc(living, "maps");
	char *line = NULL;
	size_t room = 0;
	struct proc_stat stat;
	struct mapping mapping;

	maps->denied = !in && (errno == EACCES || errno == EPERM);
	if (procfs_stat(maps->pid, maps->pid, &stat) == 0) {
		memcpy(maps->name, stat.name, sizeof(maps->name));
		maps->forked_from = stat.is_forked && !stat.is_kernel ? stat.ppid : 0;
	}
	while (in && getline(&line, &room, in) > 0)
		if (mapping_parse(&mapping, line))
			maps_map(maps, &mapping);
	free(line);
	if (in)
		fclose(in);
	/* That thread may have exited meanwhile, or all that were listed may have given way to others. */
	maps->may_be_stale = !procfs_has_memory(living) && procfs_thread_count(maps->pid) > 1;
}

static struct mapping *look_up(const struct maps *maps, uint64_t address)
{
	size_t at = first_after(maps, address);

	return at < maps->mappings.n && maps->mappings.at[at].start <= address ? &maps->mappings.at[at] : NULL;
}

struct mapping *maps_find(struct maps *maps, uint64_t address)
{
	struct mapping *mapping = look_up(maps, address);

	if (mapping || !maps->may_be_stale || maps->pid <= 0 || maps->changes_ahead)
		return mapping;
	read_maps(maps);
	return look_up(maps, address);
}

static void maps_clear(struct maps *maps)
{
	vec_each(mapping, &maps->mappings)
		free(mapping->path);
	vec_free(&maps->mappings);
	jit_map_unref(maps->jit);
	jit_map_unref(maps->parent_jit);
}

/* At an exec, or a birth with its id. */
static void maps_start_anew(struct maps *maps)
{
	maps_clear(maps);
	*maps = (struct maps){ .pid = maps->pid, .used = true, .changes_ahead = MAX(maps->changes_ahead, 1U) - 1 };
}

static struct maps *maps_table_add(struct maps_table *maps_table, pid_t pid)
{
	size_t at = index_add(&maps_table->index, &pid, sizeof(pid), maps_table->all.n);

	if (at == maps_table->all.n)
		*vec_push(&maps_table->all) = mem_alloc(1, sizeof(struct maps));
	maps_table->all.at[at]->pid = pid;
	maps_table->all.at[at]->used = true;
	return maps_table->all.at[at];
}

struct maps *maps_table_get(struct maps_table *maps_table, pid_t pid)
{
	size_t known = maps_table->all.n;
	struct maps *maps = maps_table_add(maps_table, pid);

	/* An id of 0 is the idle task's, or stands for any outside our PID namespace. */
	if (maps_table->all.n > known && pid > 0 && !maps_table->is_recorded)
		read_maps(maps);
	return maps;
}

void maps_table_reread(struct maps_table *maps_table, pid_t pid)
{
	struct maps *maps = maps_table_add(maps_table, pid);

	if (!maps->changes_ahead)
		read_maps(maps);
}

void maps_table_expect_change(struct maps_table *maps_table, pid_t pid)
{
	if (pid > 0)
		maps_table_add(maps_table, pid)->changes_ahead++;
}

/* Some JITs keep their code in shared memory, which looks like a file. */
bool mapping_is_jit(const struct mapping *mapping)
{
	if (mapping->dso)
		return mapping->dso->elf_file.segments.n == 0;
	if (!mapping->inode)
		return strcmp(mapping->path, "[vdso]") != 0 && strcmp(mapping->path, "[vsyscall]") != 0;
	return strncmp(mapping->path, "/memfd:", 7) == 0 || strcmp(mapping->path, "/dev/zero") == 0 ||
	       strcmp(mapping->path, "/anon_hugepage") == 0;
}

struct jit_map *maps_table_jit(struct maps_table *maps_table, struct maps *maps)
{
	struct maps *line[FORKS_FOLLOWED] = { maps };
	size_t n = 1;

	for (; n < FORKS_FOLLOWED && !line[n - 1]->jit && !line[n - 1]->parent_jit && line[n - 1]->forked_from; n++)
		line[n] = maps_table_get(maps_table, line[n - 1]->forked_from);
	for (struct jit_map *parent = NULL; n--; parent = line[n]->jit) {
		if (!line[n]->jit)
			line[n]->jit = jit_map_new(line[n]->pid, line[n]->parent_jit ?: jit_map_ref(parent));
		line[n]->parent_jit = NULL;
	}
	return maps->jit;
}

void maps_table_fork(struct maps_table *maps_table, pid_t parent, pid_t child)
{
	if (parent == child)
		return;

	struct maps *from = maps_table_get(maps_table, parent);
	struct maps *to = maps_table_add(maps_table, child);

	maps_start_anew(to);
	vec_each(mapping, &from->mappings) {
		insert(to, to->mappings.n, *mapping);
		if (!to->parent_jit && mapping_is_jit(mapping) && !maps_table->is_recorded)
			to->parent_jit = jit_map_ref(maps_table_jit(maps_table, from));
	}
	memcpy(to->name, from->name, sizeof(to->name));
	to->denied = from->denied;
	to->may_be_stale = (from->may_be_stale || from->mappings.n == 0) && !maps_table->is_recorded;
}

void maps_table_exec(struct maps_table *maps_table, pid_t pid)
{
	maps_start_anew(maps_table_add(maps_table, pid));
}

void maps_table_mark_stale(struct maps_table *maps_table)
{
	vec_each(maps, &maps_table->all)
		(*maps)->may_be_stale = !maps_table->is_recorded;
}

void maps_table_sweep(struct maps_table *maps_table)
{
	size_t n = 0;

	index_free(&maps_table->index);
	vec_each(item, &maps_table->all) {
		struct maps *maps = *item;

		if (!maps->used && task_has_exited(maps->pid, maps->pid)) {
			maps_clear(maps);
			free(maps);
			continue;
		}
		maps->used = false;
		vec_each(mapping, &maps->mappings)
			if (mapping->dso)
				mapping->dso->idle = 0;
		index_add(&maps_table->index, &maps->pid, sizeof(maps->pid), n);
		maps_table->all.at[n++] = maps;
	}
	maps_table->all.n = n;
}

void maps_table_free(struct maps_table *maps_table)
{
	vec_each(maps, &maps_table->all) {
		maps_clear(*maps);
		free(*maps);
	}
	vec_free(&maps_table->all);
	index_free(&maps_table->index);
}

static bool proc_file_has(pid_t pid, const char *name, const char *word)
{
	char *path = mem_printf("/proc/%d/%s", pid, name), *text = NULL;
	ssize_t size = file_slurp(AT_FDCWD, path, ARGUMENTS_SIZE_MAX, &text);
	bool has = size > 0 && memmem(text, (size_t)size, word, strlen(word));

	free(text);
	free(path);
	return has;
}

bool maps_jit_keeps_frame_pointers(const struct maps_table *maps_table, struct maps *maps)
{
	if (maps->is_jvm && !maps->jvm_options_sought && !maps_table->is_recorded) {
		maps->jvm_options_sought = true;
		maps->jvm_keeps_frame_pointers = proc_file_has(maps->pid, "cmdline", JVM_FRAME_POINTERS) ||
		                                 proc_file_has(maps->pid, "environ", JVM_FRAME_POINTERS);
	}
	return !maps->is_jvm || maps->jvm_keeps_frame_pointers;
}
