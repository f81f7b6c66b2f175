#include "symbol/elf_file.h"

#include "symbol/cfi.h"
#include "symbol/go_table.h"

#define ENTRY_CODE_SIZE 128 /* the dynamic loader starts with so little, and has no unwind entry for it */

#if HAVE_DW
#include "base/file.h"
#include "base/quit.h"
#include "event/perf.h"
#include "symbol/debugfile.h"
#include "symbol/elf_sections.h"
#include "symbol/prologue.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>

#define SEGMENTS_MAX 256

enum rank {
	RANK_UNSIZED,
	RANK_SIZED,
};

struct loading {
	const struct elf_file_request *request;
	Elf *elf;
	bool has_dwarf, sought_debug_file;
	int debug_file; /* or -1 */
};

static int lend_elf(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base, char **file, Elf **elf)
{
	const struct loading *loading = *context;

	(void)module, (void)name, (void)base, (void)file;
	*elf = elf_begin(-1, ELF_C_READ, loading->elf);
	return -1;
}

static void seek_debug_file(struct loading *loading, Dwfl_Module *module)
{
	char *found = NULL;
	Dwarf_Addr bias;

	if (loading->sought_debug_file)
		return;
	loading->sought_debug_file = true;
	loading->debug_file = debugfile_open(loading->elf, loading->request->root, loading->request->path);
	/* libdw's own search ends by asking the servers in DEBUGINFOD_URLS. After a signal there is no time for it. */
	if (loading->debug_file < 0 && loading->request->debuginfod && !quit_requested_at() &&
	    dwfl_module_getelf(module, &bias))
		loading->debug_file = dwfl_standard_find_debuginfo(module, NULL, NULL, 0, NULL, NULL, 0, &found);
	free(found);
}

static int lend_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base, const char *file,
                           const char *link, GElf_Word crc, char **found)
{
	struct loading *loading = *context;

	(void)name, (void)base, (void)file, (void)link, (void)crc, (void)found;
	seek_debug_file(loading, module);
	return fcntl(loading->debug_file, F_DUPFD_CLOEXEC, 0);
}

static void read_segments(struct elf_file *elf_file, Elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			*vec_push(&elf_file->segments) =
				(struct segment){ header.p_offset, header.p_filesz, header.p_vaddr };
}

/* Hand-written assembly often gives no size: it then runs to the next symbol, or to its section's end. */
static uint64_t room_in_section(Elf *elf, GElf_Word section, uint64_t address)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(elf, section), &header) || !(header.sh_flags & SHF_EXECINSTR))
		return 0;
	return address - header.sh_addr < header.sh_size ? header.sh_addr + header.sh_size - address : 0;
}

static bool data_holds(const Elf_Data *data, const char *name)
{
	return data && data->d_buf && (uintptr_t)name - (uintptr_t)data->d_buf < data->d_size;
}

/* libdw does not check that a name ends within its string table. *table remembers the last table. */
static bool name_is_sound(Elf *elf, const char *name, Elf_Data **table)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; !data_holds(*table, name) && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB)
			*table = elf_getdata(section, NULL);
	return data_holds(*table, name) && ((const char *)(*table)->d_buf)[(*table)->d_size - 1] == '\0';
}

static void read_symbols(struct symtab *table, Dwfl_Module *module, bool of_variables)
{
	int n = dwfl_module_getsymtab(module);
	Elf_Data *string_table = NULL;

	for (int i = 1; i < n; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		GElf_Word section;
		Elf *elf;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, &section, &elf, NULL);

		if (name && !name_is_sound(elf, name, &string_table))
			return;
		if (name && GELF_ST_TYPE(symbol.st_info) == STT_FILE)
			symtab_begin_file(table, name);
		else if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
			symtab_begin_file(table, NULL);
		/* $x and $d mark code and data on Arm. */
		if (!name || name[0] == '$' || section == SHN_UNDEF)
			continue;

		int type = GELF_ST_TYPE(symbol.st_info);
		bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;

		if (of_variables != (type == STT_OBJECT))
			continue;
		if ((is_function || of_variables) && symbol.st_size)
			symtab_add(table, symbol.st_value, symbol.st_size, name, RANK_SIZED);
		else if (is_function || type == STT_NOTYPE)
			symtab_add(table, symbol.st_value, room_in_section(elf, section, symbol.st_value), name,
			           RANK_UNSIZED);
	}
}

static bool has_section(int fd, const char *name)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	bool has = elf_has_section(elf, name);

	elf_end(elf);
	return has;
}

static void read_stubs(struct symtab *table, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; elf_next_section(elf, ".plt*", &section, &header);)
		symtab_add(table, header.sh_addr, header.sh_size, "[plt]", RANK_SIZED);
}

static void read_symbol_table(struct symtab *table, struct loading *loading)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = lend_elf, .find_debuginfo = lend_debug_file };
	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_module(session, loading->request->path, 0, UINT64_MAX);
	void **context;

	if (module) {
		dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
		*context = loading;
		dwfl_report_end(session, NULL, NULL);
		read_symbols(table, module, loading->request->wants_variables);
		if (!loading->has_dwarf && !loading->request->wants_variables)
			seek_debug_file(loading, module);
	}
	dwfl_end(session);
}

/* The same functions are in its symbol table, unless it is stripped. */
static void read_go_table(struct elf_file *elf_file, Elf *elf)
{
	GElf_Shdr header, text;
	Elf_Data *data = elf_section_data(elf, "*.gopclntab", &header);

	if (data && elf_next_section(elf, ".text", &(Elf_Scn *){ NULL }, &text))
		elf_file->go_table = go_table_new(data->d_buf, data->d_size, text.sh_addr);
	if (elf_file->go_table && !elf_has_section(elf, ".symtab"))
		go_table_list(elf_file->go_table, &elf_file->symtab, RANK_SIZED);
}

/* A stripped file still has an entry in .eh_frame for each function. It starts with an offset to that, and its size. */
static void name_by_unwind_entries(struct symtab *table, Elf *elf, const char *path)
{
	GElf_Shdr header;
	Elf_Data *data = elf_section_data(elf, ".eh_frame", &header);
	const unsigned char *identity = (const unsigned char *)elf_getident(elf, NULL);
	VEC(struct segment) unnamed = { 0 };
	Dwarf_CFI_Entry entry;
	int32_t range[2];

	for (Dwarf_Off at = 0; data && dwarf_next_cfi(identity, data, true, at, &at, &entry) == 0;) {
		if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < (ptrdiff_t)sizeof(range))
			continue;
		memcpy(range, entry.fde.start, sizeof(range));

		uint64_t start = header.sh_addr + (uint64_t)(entry.fde.start - (uint8_t *)data->d_buf + range[0]);
		struct symbol *symbol = symtab_find(table, start);

		if (symbol && (symbol->rank == RANK_SIZED || symbol->start == start))
			symbol->has_unwind_entry = true;
		else if (range[1] > 0)
			*vec_push(&unnamed) = (struct segment){ .address = start, .size = (uint64_t)range[1] };
	}
	vec_each(function, &unnamed) {
		char *name = function_name_by_address(path, function->address);

		symtab_add(table, function->address, function->size, name, RANK_SIZED);
		free(name);
	}
	if (unnamed.n)
		symtab_sort(table);
	vec_free(&unnamed);
}

static void read_prologue(const struct elf_file *elf_file, struct symbol *symbol, int fd)
{
	unsigned char code[PROLOGUE_SIZE_MAX];

	vec_each(segment, &elf_file->segments) {
		uint64_t into = symbol->start - segment->address;
		ssize_t size = into < segment->size ? pread(fd, code, MIN(symbol->size, sizeof(code)),
		                                            (off_t)(segment->offset + into))
		                                    : 0;

		if (size > 0)
			symbol->prologue_size = prologue_size(code, (size_t)size);
	}
}

static void read_cfi(struct elf_file *elf_file, const struct loading *loading)
{
	int own = loading->request->fd, fd = has_section(own, ".debug_frame") ? own : loading->debug_file;

	elf_file->cfi = cfi_open(own, has_section(fd, ".debug_frame") ? fd : -1);
	vec_each(symbol, &elf_file->symtab.symbols)
		if (!symbol->has_unwind_entry && *symtab_name(&elf_file->symtab, symbol) != '[' &&
		    go_table_rule(elf_file->go_table, symbol->start).kind == RULE_NONE)
			read_prologue(elf_file, symbol, own);
}

/* The file is held open, since by the time that a line is wanted it may have been replaced. */
static void keep_dwarf(struct elf_file *elf_file, const struct loading *loading)
{
	int fd = loading->has_dwarf ? loading->request->fd : loading->debug_file;
	struct stat status;

	if (fd >= 0 && fstat(loading->request->fd, &status) == 0 && perf_fd_budget() > 0)
		elf_file->debuginfo = debuginfo_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), (uint64_t)MAX(status.st_mtime, 0));
}

void elf_file_load(struct elf_file *elf_file, const struct elf_file_request *request)
{
	elf_version(EV_CURRENT);

	/* Read rather than mapped: a file that is rebuilt meanwhile would raise SIGBUS. */
	struct loading loading = { request, elf_begin(request->fd, ELF_C_READ, NULL), .debug_file = -1 };

	if (elf_kind(loading.elf) == ELF_K_ELF && request->wants_variables) {
		read_segments(elf_file, loading.elf);
		read_symbol_table(&elf_file->symtab, &loading);
		symtab_sort(&elf_file->symtab);
	} else if (elf_kind(loading.elf) == ELF_K_ELF) {
		GElf_Ehdr header;

		elf_file->entry = gelf_getehdr(loading.elf, &header) ? header.e_entry : 0;
		loading.has_dwarf =
			elf_has_section(loading.elf, ".debug_info") || elf_has_section(loading.elf, ".zdebug_info");
		read_stubs(&elf_file->symtab, loading.elf);
		read_segments(elf_file, loading.elf);
		read_symbol_table(&elf_file->symtab, &loading);
		symtab_begin_file(&elf_file->symtab, NULL);
		read_go_table(elf_file, loading.elf);
		symtab_sort(&elf_file->symtab);
		symtab_tell_apart(&elf_file->symtab);
		name_by_unwind_entries(&elf_file->symtab, loading.elf, request->path);
		keep_dwarf(elf_file, &loading);
		if (request->wants_cfi)
			read_cfi(elf_file, &loading);
	}
	file_close(&loading.debug_file);
	elf_end(loading.elf);
}
#else
void elf_file_load(struct elf_file *elf_file, const struct elf_file_request *request)
{
	(void)elf_file, (void)request;
}
#endif

bool elf_file_address(const struct elf_file *elf_file, uint64_t offset, uint64_t *address)
{
	vec_each(segment, &elf_file->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

static bool has_own_frame_pointer(const struct elf_file *elf_file, uint64_t address)
{
	const struct symbol *symbol = symtab_find(&elf_file->symtab, address);

	return symbol && symbol->prologue_size && address - symbol->start >= symbol->prologue_size;
}

struct frame_rule elf_file_rule(const struct elf_file *elf_file, uint64_t address)
{
	struct frame_rule rule = go_table_rule(elf_file->go_table, address);

	if (rule.kind == RULE_NONE)
		rule = cfi_rule(elf_file->cfi, address);
	if (rule.kind == RULE_NONE && elf_file->entry && address - elf_file->entry < ENTRY_CODE_SIZE)
		rule.kind = RULE_ENTRY;
	if (rule.kind == RULE_NONE && elf_file->cfi && !has_own_frame_pointer(elf_file, address))
		rule.kind = RULE_NO_FRAME_POINTER;
	return rule;
}

void elf_file_free(struct elf_file *elf_file)
{
	vec_free(&elf_file->segments);
	symtab_free(&elf_file->symtab);
	cfi_close(elf_file->cfi);
	go_table_free(elf_file->go_table);
	debuginfo_close(elf_file->debuginfo);
}
