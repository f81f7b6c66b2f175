#include "symbol/build_id.h"

#include "base/file.h"
#include "symbol/files.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#if HAVE_DW
#include <elfutils/libdwelf.h>
#endif

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = { .size = (uint8_t)MIN(size, BUILD_ID_SIZE) };

	memcpy(id.bytes, bytes, id.size);
	return id;
}

struct build_id build_id_of_file(int fd)
{
	struct build_id id = { 0 };

#if HAVE_DW
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *bytes;
	ssize_t size = elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	if (size > 0)
		id = build_id_from(bytes, (size_t)size);
	elf_end(elf);
#else
	(void)fd;
#endif
	return id;
}

struct build_id build_id_of_kernel(void)
{
	char notes[4096];
	int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof(notes));
	Elf64_Nhdr note;

	file_close(&fd);
	for (size_t at = 0; (ssize_t)(at + sizeof(note)) <= size;) {
		memcpy(&note, notes + at, sizeof(note));

		size_t name = at + sizeof(note), content = name + roundup((size_t)note.n_namesz, 4);

		at = content + roundup((size_t)note.n_descsz, 4);
		if ((ssize_t)at <= size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
		    memcmp(notes + name, "GNU", sizeof("GNU")) == 0)
			return build_id_from(notes + content, note.n_descsz);
	}
	return (struct build_id){ 0 };
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

int build_id_open_cached(const struct build_id *id, const char *kind)
{
	char *path = mem_printf("%s/.debug/.build-id/", getenv("HOME") ?: "");

	for (size_t i = 0; i < id->size; i++)
		mem_append(&path, "%02x%s", id->bytes[i], i ? "" : "/");
	mem_append(&path, "/%s", kind);

	int fd = id->size ? file_open_regular(-1, path, 0, &(struct stat){ 0 }) : -1;

	free(path);
	return fd;
}
