/* Finding an ELF file's sections by name. */
#pragma once

#if HAVE_DW
#include <gelf.h>
#include <stdbool.h>

/* Moves *section on to the next whose name fits a pattern of the shell; from NULL, to the first. */
bool elf_next_section(Elf *elf, const char *pattern, Elf_Scn **section, GElf_Shdr *header);
/* The bytes of the first such, and its header; or NULL. */
Elf_Data *elf_section_data(Elf *elf, const char *pattern, GElf_Shdr *header);
bool elf_has_section(Elf *elf, const char *pattern);
#endif
