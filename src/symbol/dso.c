#include "symbol/dso.h"

#include "base/file.h"
#include "symbol/files.h"
#include "symbol/overlay.h"

#include <inttypes.h>
#include <link.h>
#include <malloc.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#define IDLE_SWEEPS 10 /* a compiler that runs again and again is loaded once */
#define VDSO "[vdso]"

static int open_if_mapped(int root, const char *path, const struct mapping *mapping, struct stat *status)
{
	int fd = file_open_regular(root, path, 0, status);

	/* The device is no help: btrfs and overlayfs give stat another than they give the mapping. */
	if (fd >= 0 && status->st_ino != mapping->inode && overlay_mapped_inode(fd) != mapping->inode)
		file_close(&fd);
	return fd;
}

static int open_mapped(pid_t pid, int root, const struct mapping *mapping, struct stat *status)
{
	char program[32], range[96];
	int fd = open_if_mapped(root, mapping->path, mapping, status);

	/* These reach a file that was deleted or replaced, or is outside a chroot. */
	snprintf(program, sizeof(program), "/proc/%d/exe", pid);
	snprintf(range, sizeof(range), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end);

	const char *others[] = { mapping->path, program, range };

	for (size_t i = 0; i < ARRAY_SIZE(others) && fd < 0; i++)
		fd = open_if_mapped(-1, others[i], mapping, status);
	return fd;
}

/* Every 64-bit process has the same vDSO as we do. */
static int open_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 && write(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) < 0)
		file_close(&fd);
	return fd;
}

static bool same_version(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
	       a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* With no status, the newest that has the mapping's path and inode. */
static struct dso *find_loaded(const struct dsos *dsos, const struct mapping *mapping, const struct stat *status)
{
	for (size_t i = dsos->all.n; i-- > 0;) {
		struct dso *dso = dsos->all.at[i];

		if (dso->inode == mapping->inode && strcmp(dso->path, mapping->path) == 0 &&
		    (!status || same_version(status, &dso->status)))
			return dso;
	}
	return NULL;
}

static struct dso *load(struct dsos *dsos, int fd, int root, const struct mapping *mapping, const struct stat *status)
{
	struct dso *dso = mem_alloc(1, sizeof(*dso));

	dso->path = mem_strdup(mapping->path);
	dso->inode = mapping->inode;
	dso->status = *status;
	elf_file_load(&dso->elf_file, &(struct elf_file_request){ fd, root, dso->path, dsos->wants_cfi,
	                                                          dsos->debuginfod, dsos->wants_variables });
	*vec_push(&dsos->all) = dso;
	return dso;
}

static struct dso *find_vdso(struct dsos *dsos, const struct mapping *mapping)
{
	if (mapping->start <= UINT32_MAX)
		return NULL;

	struct dso *dso = find_loaded(dsos, mapping, NULL);
	int fd = dso ? -1 : open_vdso();

	if (fd >= 0)
		dso = load(dsos, fd, -1, mapping, &(struct stat){ 0 });
	file_close(&fd);
	return dso;
}

struct dso *dsos_find(struct dsos *dsos, pid_t pid, const struct mapping *mapping)
{
	if (!mapping->inode)
		return strcmp(mapping->path, VDSO) == 0 ? find_vdso(dsos, mapping) : NULL;

	struct stat status;
	pid_t living = process_living_id(pid);
	int root = process_open_root(living);
	int fd = open_mapped(living, root, mapping, &status);
	struct dso *dso = find_loaded(dsos, mapping, fd < 0 ? NULL : &status);

	if (!dso && fd >= 0)
		dso = load(dsos, fd, root, mapping, &status);
	file_close(&fd);
	file_close(&root);
	return dso;
}

/* Takes over the descriptor. */
static int keep_if_built_as(int fd, const struct mapping *mapping)
{
	struct build_id id = build_id_of_file(fd);

	if (!build_id_equal(&id, &mapping->build_id))
		file_close(&fd);
	return fd;
}

struct dso *dsos_find_by_build_id(struct dsos *dsos, const struct mapping *mapping)
{
	bool is_vdso = strcmp(mapping->path, VDSO) == 0;
	struct mapping known_as = { .path = mapping->path,
		                    .inode = hash_bytes(mapping->build_id.bytes, sizeof(mapping->build_id.bytes)) };
	struct dso *dso = find_loaded(dsos, &known_as, NULL);
	struct stat status = { 0 };

	if (is_vdso && !mapping->build_id.size && dsos->is_of_this_kernel)
		return find_vdso(dsos, mapping);
	if (dso || !mapping->build_id.size)
		return dso;

	int fd = keep_if_built_as(is_vdso ? open_vdso() : file_open_regular(-1, mapping->path, 0, &status), mapping);

	if (fd < 0)
		fd = keep_if_built_as(build_id_open_cached(&mapping->build_id, is_vdso ? "vdso" : "elf"), mapping);
	if (fd >= 0)
		dso = load(dsos, fd, -1, &known_as, &status);
	file_close(&fd);
	return dso;
}

static void dso_free(struct dso *dso)
{
	elf_file_free(&dso->elf_file);
	free(dso->path);
	free(dso);
}

void dsos_sweep(struct dsos *dsos)
{
	size_t n = 0;

	vec_each(dso, &dsos->all) {
		if (++(*dso)->idle > IDLE_SWEEPS)
			dso_free(*dso);
		else
			dsos->all.at[n++] = *dso;
	}
	/* Their tables lie between smaller things, and a large file's would stay in our memory for good. */
	if (n < dsos->all.n)
		malloc_trim(0);
	dsos->all.n = n;
}

void dsos_free(struct dsos *dsos)
{
	vec_each(dso, &dsos->all)
		dso_free(*dso);
	vec_free(&dsos->all);
}
