#include "symbol/debugfile.h"

#if HAVE_DW
#include "base/file.h"
#include "symbol/files.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"
#define BUILD_ID_MAX 64

struct identity {
	const void *build_id;
	ssize_t build_id_size;
	const char *link;
	GElf_Word crc;
};

static strings list_places(const struct identity *wanted, const char *path)
{
	strings places = { 0 };

	if (wanted->build_id_size > 0) {
		char *place = mem_strdup(DEBUG_FOLDER "/.build-id/");

		for (ssize_t i = 0; i < MIN(wanted->build_id_size, BUILD_ID_MAX); i++)
			mem_append(&place, "%02x%s", ((const unsigned char *)wanted->build_id)[i], i ? "" : "/");
		mem_append(&place, ".debug");
		*vec_push(&places) = place;
	}
	if (wanted->link && !strchr(wanted->link, '/') && path[0] == '/') {
		int folder = (int)(strrchr(path, '/') - path);

		*vec_push(&places) = mem_printf("%.*s/%s", folder, path, wanted->link);
		*vec_push(&places) = mem_printf("%.*s/.debug/%s", folder, path, wanted->link);
		*vec_push(&places) = mem_printf(DEBUG_FOLDER "%.*s/%s", folder, path, wanted->link);
	}
	return places;
}

static bool has_crc(int fd, off_t size, GElf_Word wanted)
{
	unsigned char block[16384];
	uLong crc = 0;
	ssize_t got;

	for (off_t at = 0; at < size && (got = pread(fd, block, sizeof(block), at)) > 0; at += got)
		crc = crc32(crc, block, (uInt)got);
	return crc == wanted;
}

/* A debug file from another build would give wrong names, which is worse than none. */
static bool matches(int fd, off_t size, const struct identity *wanted)
{
	if (wanted->build_id_size <= 0)
		return has_crc(fd, size, wanted->crc);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *id;
	bool same = elf_kind(elf) == ELF_K_ELF && dwelf_elf_gnu_build_id(elf, &id) == wanted->build_id_size &&
	            memcmp(id, wanted->build_id, (size_t)wanted->build_id_size) == 0;

	elf_end(elf);
	return same;
}

static int open_first(const strings *places, int root, const struct identity *wanted)
{
	vec_each(place, places) {
		struct stat status;
		int fd = file_open_regular(root, *place, 0, &status);

		if (fd >= 0 && matches(fd, status.st_size, wanted))
			return fd;
		file_close(&fd);
	}
	return -1;
}

int debugfile_open(Elf *binary, int root, const char *path)
{
	struct identity wanted = { 0 };

	wanted.build_id_size = dwelf_elf_gnu_build_id(binary, &wanted.build_id);
	wanted.link = dwelf_elf_gnu_debuglink(binary, &wanted.crc);

	strings places = list_places(&wanted, path);
	int fd = open_first(&places, root, &wanted);

	if (fd < 0 && root >= 0)
		fd = open_first(&places, -1, &wanted);
	strings_free(&places);
	return fd;
}
#endif
