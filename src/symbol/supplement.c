#include "symbol/supplement.h"

#if HAVE_DW
#include "base/file.h"
#include "symbol/elf_sections.h"
#include "symbol/files.h"

#define PATH_AT 3 /* after the version, and whether this file is the supplement */

/* A .debug_sup section. */
struct link {
	const char *path, *checksum; /* the second with its length before it */
	size_t checksum_size;
};

static struct link read_link(Elf *elf)
{
	Elf_Data *data = elf_section_data(elf, ".debug_sup", &(GElf_Shdr){ 0 });
	const char *path = data && data->d_size > PATH_AT ? (const char *)data->d_buf + PATH_AT : NULL;
	const char *end = path ? memchr(path, '\0', data->d_size - PATH_AT) : NULL;

	return end ? (struct link){ path, end + 1, data->d_size - PATH_AT - (size_t)(end + 1 - path) }
	           : (struct link){ 0 };
}

static int open_beside(int fd, const char *path)
{
	char *own = mem_printf("/proc/self/fd/%d", fd), *real = realpath(own, NULL);
	char *place = *path == '/' || !real ? mem_strdup(path)
	                                    : mem_printf("%.*s%s", (int)(basename(real) - real), real, path);
	int found = file_open_regular(-1, place, 0, &(struct stat){ 0 });

	free(place);
	free(real);
	free(own);
	return found;
}

Dwarf *supplement_attach(Dwarf *dwarf, int fd)
{
	struct link wanted = read_link(dwarf_getelf(dwarf));
	int found = wanted.path ? open_beside(fd, wanted.path) : -1;
	Elf *elf = elf_begin(found, ELF_C_READ, NULL);
	struct link own = read_link(elf);
	bool matches = wanted.path && own.path && own.checksum_size == wanted.checksum_size &&
	               memcmp(own.checksum, wanted.checksum, own.checksum_size) == 0;
	Dwarf *supplement = matches ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;

	elf_cntl(elf, ELF_C_FDDONE);
	file_close(&found);
	if (supplement)
		dwarf_setalt(dwarf, supplement);
	else
		elf_end(elf);
	return supplement;
}
#endif
