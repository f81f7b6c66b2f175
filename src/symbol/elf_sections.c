#include "symbol/elf_sections.h"

#if HAVE_DW
#include <fnmatch.h>
#include <stddef.h>

bool elf_next_section(Elf *elf, const char *pattern, Elf_Scn **section, GElf_Shdr *header)
{
	size_t names;

	while (elf_getshdrstrndx(elf, &names) == 0 && (*section = elf_nextscn(elf, *section))) {
		const char *name = gelf_getshdr(*section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;

		if (name && fnmatch(pattern, name, 0) == 0)
			return true;
	}
	return false;
}

Elf_Data *elf_section_data(Elf *elf, const char *pattern, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	Elf_Data *data = elf_next_section(elf, pattern, &section, header) ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf ? data : NULL;
}

bool elf_has_section(Elf *elf, const char *pattern)
{
	return elf_next_section(elf, pattern, &(Elf_Scn *){ NULL }, &(GElf_Shdr){ 0 });
}
#endif
