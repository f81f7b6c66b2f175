#include "event/uprobe.h"

#include "base/file.h"
#include "event/spec.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

static char *find_program(const char *name)
{
	char *folders = mem_strdup(getenv("PATH") ?: "/usr/bin:/bin"), *rest = folders, *found = NULL;

	for (const char *folder; !found && (folder = strsep(&rest, ":"));) {
		char *path = mem_printf("%s/%s", *folder ? folder : ".", name);

		found = access(path, X_OK) == 0 ? realpath(path, NULL) : NULL;
		free(path);
	}
	free(folders);
	return found;
}

static char *find_library(const char *name)
{
	char *pattern = mem_printf("{/usr,}/{lib/*-linux-gnu*,lib64,lib}/%s{.so.[0-9]*,}", name), *found = NULL;
	glob_t paths;

	if (!strpbrk(name, "*?[\\") && strncmp(name, "lib", 3) == 0 && glob(pattern, GLOB_BRACE, NULL, &paths) == 0) {
		found = realpath(paths.gl_pathv[0], NULL);
		globfree(&paths);
	}
	free(pattern);
	return found;
}

char *uprobe_find_file(const char *name)
{
	return strchr(name, '/') ? realpath(name, NULL) : find_program(name) ?: find_library(name) ?: realpath(name, NULL);
}

#if HAVE_DW
#include <gelf.h>

#define VERSION_HIDDEN 0x8000

struct search {
	const char *name;
	uint64_t address;
	bool is_indirect, is_ambiguous;
	struct suggestion near;
};

static Elf_Scn *section_of_type(Elf *elf, unsigned type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)) && (!gelf_getshdr(section, header) || header->sh_type != type))
		;
	return section;
}

/* Of a library's versions of one function, programs are linked to the one that is not hidden. */
static void search_symbols(Elf *elf, unsigned type, struct search *search)
{
	GElf_Shdr header = { 0 }, ignored;
	Elf_Data *symbols = elf_getdata(section_of_type(elf, type, &header), NULL);
	Elf_Data *versions =
		type == SHT_DYNSYM ? elf_getdata(section_of_type(elf, SHT_GNU_versym, &ignored), NULL) : NULL;
	GElf_Versym version;
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		int kind = GELF_ST_TYPE(symbol.st_info);

		if (!name || symbol.st_shndx == SHN_UNDEF || (kind != STT_FUNC && kind != STT_GNU_IFUNC) ||
		    (versions && gelf_getversym(versions, i, &version) && (version & VERSION_HIDDEN)))
			continue;
		suggestion_offer(&search->near, name);
		if (strcmp(name, search->name) != 0)
			continue;
		search->is_ambiguous |= search->address && search->address != symbol.st_value;
		search->is_indirect |= kind == STT_GNU_IFUNC;
		search->address = symbol.st_value;
	}
}

static int find_address(Elf *elf, const char *path, const char *symbol, uint64_t *address, struct error *error)
{
	struct search search = { .name = symbol, .near.word = symbol };

	if (strncasecmp(symbol, "0x", 2) == 0 && spec_number(symbol, address))
		return 0;
	search_symbols(elf, SHT_DYNSYM, &search);
	if (!search.address)
		search_symbols(elf, SHT_SYMTAB, &search);
	*address = search.address;
	if (search.is_ambiguous)
		return error_set(error, EINVAL,
		                 "%s has several functions '%s': give the address of one, as nm prints it, after 0x",
		                 path, symbol);
	if (search.is_indirect)
		return error_set(
			error, EINVAL,
			"'%s' is an indirect function, whose symbol is only the code that chooses among its variants",
			symbol);
	if (search.address)
		return 0;
	return error_set(error, EINVAL, "%s has no function '%s'%s%s%s", path, symbol,
	                 search.near.best[0] ? "; did you mean '" : "", search.near.best,
	                 search.near.best[0] ? "'?" : "");
}

static bool find_in_code(Elf *elf, uint64_t address, uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		*offset = address - segment.p_vaddr + segment.p_offset;
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    address - segment.p_vaddr < segment.p_filesz)
			return true;
	}
	return false;
}

int uprobe_find_offset(const char *path, const char *symbol, uint64_t *offset, struct error *error)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	uint64_t address = 0;

	if (fd < 0)
		return error_set(error, EINVAL, "cannot read %s: %s", path, strerror(errno));
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	int status = elf_kind(elf) == ELF_K_ELF ? find_address(elf, path, symbol, &address, error)
	                                        : error_set(error, EINVAL, "%s is no ELF program or library", path);

	if (!status && !find_in_code(elf, address, offset))
		status = error_set(error, EINVAL, "%s is not in the code of %s", symbol, path);
	elf_end(elf);
	file_close(&fd);
	return status;
}
#else
/* NOLINTNEXTLINE(readability-non-const-parameter): as in the other build */
int uprobe_find_offset(const char *path, const char *symbol, uint64_t *offset, struct error *error)
{
	(void)path, (void)symbol, (void)offset;
	return error_set(error, EINVAL, "a uprobe needs libdw, and this grouptop was built without it");
}
#endif
