#include "symbol/jit_map.h"

#include "base/clock.h"
#include "base/file.h"
#include "machine/procfs.h"
#include "symbol/files.h"

#include <fcntl.h>
#include <unistd.h>

#define FILE_SIZE_MAX (256L << 20)
#define LINE_SIZE (FUNCTION_NAME_MAX + 64)
#define BLOCK_SIZE 4096 /* a buffered writer stops at a multiple of this, in the middle of a line */
#define CLOCK_SLACK_SECONDS 2

struct jit_map {
	int references;
	struct jit_map *parent;
	pid_t pid;
	long inner_pid;
	uid_t user;
	time_t started;
	int folder; /* its /tmp, which may go when the process does; -1 if that is ours */
	uint64_t round;
	struct stat status; /* of the file when it was last read */
	struct jit_reading reading;
	bool is_read_out;
	struct symtab symtab;
};

static void add_line(struct symtab *table, char *line, uint32_t rank)
{
	char *rest;
	uint64_t start = strtoull(line, &rest, 16);
	uint64_t size = strtoull(rest, &rest, 16);

	if (*rest != ' ' && *rest != '\t')
		return;
	rest[strcspn(rest, "\r")] = '\0';
	symtab_add(table, start, size, rest + strspn(rest, " \t"), rank);
}

/* Leaves the file at the offset. */
static uint64_t hash_before(FILE *in, long offset)
{
	char block[BLOCK_SIZE];
	long size = MIN(offset, BLOCK_SIZE);

	return size && fseek(in, offset - size, SEEK_SET) == 0 ? hash_bytes(block, fread(block, 1, (size_t)size, in))
	                                                       : 0;
}

void jit_map_read(struct symtab *table, FILE *in, struct jit_reading *reading, bool to_the_end)
{
	char line[LINE_SIZE];
	size_t length = 0;
	int c = 0;

	if (hash_before(in, reading->offset) != reading->tail || !reading->offset) {
		symtab_free(table);
		reading->offset = 0;
		fseek(in, 0, SEEK_SET);
	}
	for (long at = reading->offset; at < FILE_SIZE_MAX && c != EOF; at++) {
		c = getc_unlocked(in);
		if (c == '\n' || (c == EOF && to_the_end)) {
			line[length] = '\0';
			add_line(table, line, (uint32_t)at);
			length = 0;
			reading->offset = c == EOF ? reading->offset : at + 1;
		} else if (length < sizeof(line) - 1) {
			line[length++] = (char)c;
		}
	}
	reading->tail = hash_before(in, reading->offset);
	symtab_sort(table);
}

/* Leaves the map as it is once the process has gone. */
static void read_identity(struct jit_map *map)
{
	FILE *in = process_open_proc(map->pid, "status");
	struct proc_stat stat;
	char line[512];

	while (in && fgets(line, sizeof(line), in)) {
		const char *last = strrchr(line, '\t');

		if (last && strncmp(line, "Uid:", 4) == 0)
			map->user = (uid_t)strtoul(last, NULL, 10);
		if (last && strncmp(line, "NStgid:", 7) == 0)
			map->inner_pid = strtol(last, NULL, 10);
	}
	if (in)
		fclose(in);
	if (procfs_stat(map->pid, 0, &stat) == 0)
		map->started = time(NULL) -
		               (time_t)(since(procfs_ticks_now(), stat.start_ticks) * procfs_tick_ns() / NS_PER_SECOND);
}

static int open_folder(pid_t pid)
{
	int root = process_open_root(process_living_id(pid)), folder = root < 0 ? -1 : file_locate(root, "/tmp", 0);
	struct stat theirs, ours;

	if (folder >= 0 && fstat(folder, &theirs) == 0 && stat("/tmp", &ours) == 0 && theirs.st_dev == ours.st_dev &&
	    theirs.st_ino == ours.st_ino)
		file_close(&folder);
	file_close(&root);
	return folder;
}

struct jit_map *jit_map_new(pid_t pid, struct jit_map *parent)
{
	struct jit_map *map = mem_alloc(1, sizeof(*map));

	*map = (struct jit_map){ .references = 1,
		                 .parent = parent,
		                 .pid = pid,
		                 .inner_pid = pid,
		                 .user = getuid(),
		                 .folder = open_folder(pid) };
	read_identity(map);
	return map;
}

struct jit_map *jit_map_ref(struct jit_map *map)
{
	if (map)
		map->references++;
	return map;
}

void jit_map_unref(struct jit_map *map)
{
	while (map && !--map->references) {
		struct jit_map *parent = map->parent;

		file_close(&map->folder);
		symtab_free(&map->symtab);
		free(map);
		map = parent;
	}
}

/* Anyone can put a file of that name in /tmp, and an earlier process with that id may have left one. */
static FILE *open_file(const struct jit_map *map, struct stat *status)
{
	char path[48];

	snprintf(path, sizeof(path), "%s/perf-%ld.map", map->folder < 0 ? "/tmp" : "", map->inner_pid);

	int fd = file_open_regular(map->folder, path, O_NOFOLLOW, status);
	bool is_its_own = fd >= 0 && (status->st_uid == map->user || status->st_uid == 0) &&
	                  status->st_ctime + CLOCK_SLACK_SECONDS >= map->started;
	FILE *in = is_its_own ? fdopen(fd, "r") : NULL;

	if (!in)
		file_close(&fd);
	return in;
}

static void refresh(struct jit_map *map)
{
	struct stat now;
	FILE *in = open_file(map, &now);

	if (!in)
		return;

	bool is_same_file = now.st_ino == map->status.st_ino;
	bool is_unchanged = is_same_file && now.st_size == map->status.st_size &&
	                    memcmp(&now.st_mtim, &map->status.st_mtim, sizeof(now.st_mtim)) == 0;
	bool is_finished =
		(is_unchanged && now.st_size % BLOCK_SIZE) || !procfs_has_memory(process_living_id(map->pid));

	if (!is_unchanged && (!is_same_file || now.st_size <= map->status.st_size))
		map->reading = (struct jit_reading){ 0 };
	if (!is_unchanged || (is_finished && !map->is_read_out)) {
		jit_map_read(&map->symtab, in, &map->reading, is_finished);
		map->is_read_out = is_finished || map->reading.offset == now.st_size;
	}
	map->status = now;
	fclose(in);
}

uint64_t jit_map_function(struct jit_map *map, uint64_t address, uint64_t round, struct functions *functions,
                          uint64_t *start)
{
	for (; map; map = map->parent) {
		/* Even after a hit, since a JIT reuses addresses. */
		if (map->round != round + 1)
			refresh(map);
		map->round = round + 1;

		struct symbol *symbol = symtab_find(&map->symtab, address);

		if (symbol) {
			*start = symbol->start;
			return symtab_function(&map->symtab, symbol, functions, JIT_OBJECT);
		}
	}
	return 0;
}
