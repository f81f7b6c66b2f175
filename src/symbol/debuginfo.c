/*
 * libdw's own look-ups need .debug_aranges, which clang and rustc leave out, and search a whole unit for each address.
 * Here units, and the functions of a unit once it is wanted, are listed by address.
 */
#include "symbol/debuginfo.h"

#if HAVE_DW
#include "symbol/elf_sections.h"
#include "symbol/functions.h"
#include "symbol/line_table.h"
#include "symbol/supplement.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <sys/stat.h>
#include <unistd.h>

#define NESTING_MAX 256
#define ORIGINS_MAX 16
#define ADDRESSES_KEPT 262144
#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

struct pc_range {
	uint64_t low, high;
	size_t owner;
};

typedef VEC(struct pc_range) pc_ranges;

struct unit {
	Dwarf_Die die;
	Dwarf_Die content;  /* the same, unless it is in a .dwo file */
	bool lacks_content; /* that file was not found */
	bool is_listed;
	line_table lines;
	VEC(Dwarf_Die) functions;
	pc_ranges ranges;
};

struct debuginfo {
	int fd; /* until it is read */
	struct stat status;
	uint64_t built;
	Elf *elf;
	Dwarf *dwarf, *supplement;
	uint64_t first_code; /* what the linker threw away is left below it */
	const char *problem, *told;
	VEC(struct unit) units;
	pc_ranges ranges;
	VEC(uint64_t) found; /* lines' ids */
	struct index by_address;
};

struct debuginfo *debuginfo_open(int fd, uint64_t built)
{
	struct debuginfo *debuginfo = mem_alloc(1, sizeof(*debuginfo));

	debuginfo->fd = fd;
	debuginfo->built = built;
	fstat(fd, &debuginfo->status);
	return debuginfo;
}

/* Returns whether it has any code that the linker kept. */
static bool add_ranges(pc_ranges *list, Dwarf_Die *die, size_t owner, uint64_t first_code)
{
	size_t before = list->n;
	Dwarf_Addr base, low, high;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;)
		if (low >= first_code && low < high)
			*vec_push(list) = (struct pc_range){ low, high, owner };
	return list->n > before;
}

static int by_low(const void *a, const void *b)
{
	const struct pc_range *x = a, *y = b;

	return COMPARE(x->low, y->low) ?: COMPARE(y->owner, x->owner);
}

static const struct pc_range *range_at(const pc_ranges *list, uint64_t address)
{
	size_t low = 0, high = list->n;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (list->at[middle].low <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < list->at[low - 1].high ? &list->at[low - 1] : NULL;
}

/* A file that was written over since it was mapped would give another program's lines. */
static uint64_t find_first_code(Elf *elf)
{
	uint64_t first = UINT64_MAX;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; elf_next_section(elf, "*", &section, &header);)
		if (header.sh_flags & SHF_EXECINSTR)
			first = MIN(first, MAX(header.sh_addr, 1));
	return first;
}

/* libdw unpacks the sections that it can. */
static const char *find_packed_section(Elf *elf)
{
	GElf_Shdr header;
	GElf_Chdr packing;

	for (Elf_Scn *section = NULL; elf_next_section(elf, ".debug_*", &section, &header);)
		if (gelf_getchdr(section, &packing) && packing.ch_type == COMPRESSED_BY_ZSTD)
			return "its debug data is compressed with zstd, which the installed libdw cannot read. Run "
			       "objcopy --decompress-debug-sections on it";
	return NULL;
}

/* A file that was written over since it was mapped would give another program's lines. */
static void read_dwarf(struct debuginfo *debuginfo)
{
	struct stat now;

	if (fstat(debuginfo->fd, &now) == 0 && now.st_size == debuginfo->status.st_size &&
	    memcmp(&now.st_mtim, &debuginfo->status.st_mtim, sizeof(now.st_mtim)) == 0) {
		debuginfo->elf = elf_begin(debuginfo->fd, ELF_C_READ, NULL);
		debuginfo->dwarf = dwarf_begin_elf(debuginfo->elf, DWARF_C_READ, NULL);
		debuginfo->supplement = supplement_attach(debuginfo->dwarf, debuginfo->fd);
		debuginfo->first_code = find_first_code(debuginfo->elf);
		debuginfo->problem = find_packed_section(debuginfo->elf);
		if (!debuginfo->dwarf && !debuginfo->problem && elf_has_section(debuginfo->elf, ".debug_info"))
			debuginfo->problem = "the installed libdw cannot read its debug data";
		elf_cntl(debuginfo->elf, ELF_C_FDDONE);
	}
	close(debuginfo->fd);
	debuginfo->fd = -1;
}

static void list_units(struct debuginfo *debuginfo)
{
	struct unit unit = { 0 };
	uint8_t type;

	read_dwarf(debuginfo);
	for (Dwarf_CU *cu = NULL;
	     dwarf_get_units(debuginfo->dwarf, cu, &cu, NULL, &type, &unit.die, &unit.content) == 0;) {
		bool is_split = dwarf_tag(&unit.content) == DW_TAG_compile_unit;

		unit.lacks_content = type == DW_UT_skeleton && !is_split;
		unit.content = is_split ? unit.content : unit.die;
		if (add_ranges(&debuginfo->ranges, &unit.die, debuginfo->units.n, debuginfo->first_code))
			*vec_push(&debuginfo->units) = unit;
	}
	vec_sort(&debuginfo->ranges, by_low);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

static void list_functions(struct unit *unit, uint64_t first_code)
{
	Dwarf_Die path[NESTING_MAX];
	int depth = dwarf_child(&unit->content, &path[0]) == 0 ? 0 : -1;

	while (depth >= 0) {
		int tag = dwarf_tag(&path[depth]);

		if (tag == DW_TAG_subprogram && add_ranges(&unit->ranges, &path[depth], unit->functions.n, first_code))
			*vec_push(&unit->functions) = path[depth];
		if (may_hold_functions(tag) && depth + 1 < NESTING_MAX &&
		    dwarf_child(&path[depth], &path[depth + 1]) == 0) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
			depth--;
	}
	vec_sort(&unit->ranges, by_low);
}

/* Moves on to the block or the inlined call within it that has the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;

	for (int status = dwarf_child(scope, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

/* From the entry, or from those that it is an instance or the definition of. */
static const char *text_of(const Dwarf_Die *start, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die die = *start;

	for (int hops = 0; hops < ORIGINS_MAX && !dwarf_attr(&die, name, &attribute); hops++) {
		if (!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
		    !dwarf_attr(&die, DW_AT_specification, &attribute))
			return NULL;
		/* libdw looks for this form in the wrong file. GNU's means the same. */
		if (attribute.form == DW_FORM_ref_sup4)
			attribute.form = DW_FORM_GNU_ref_alt;
		if (!dwarf_formref_die(&attribute, &die))
			return NULL;
	}
	return dwarf_formstring(dwarf_attr(&die, name, &attribute));
}

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

/* Makes `line` the one with this file and number, and adds it. */
static uint64_t add_line(struct source_lines *known, struct source_line *line, struct unit *unit, const char *file,
                         uint64_t number)
{
	const char *folder = file && *file != '/' ? text_of(&unit->die, DW_AT_comp_dir) : NULL;
	bool has_folder = folder && strncmp(file, folder, strlen(folder)) == 0 && file[strlen(folder)] == '/';

	line->file = folder && !has_folder ? mem_printf("%s/%s", folder, file) : mem_strdup(file ?: "?");
	line->number = number;

	uint64_t id = source_lines_add(known, line);

	source_line_free(line);
	*line = (struct source_line){ .caller = id, .built = line->built };
	return id;
}

/*
 * Adds the line of each inlined call on the way to the address, and leaves `line` within the last. False if one of
 * those functions has no name to be found.
 */
static bool add_calls(struct source_lines *known, struct source_line *line, struct unit *unit, uint64_t address)
{
	const struct pc_range *function = range_at(&unit->ranges, address);
	Dwarf_Files *files = NULL;

	if (!function || dwarf_getsrcfiles(&unit->content, &files, NULL) != 0)
		return true;

	Dwarf_Die scope = unit->functions.at[function->owner];

	for (int depth = 0, calls = 1; depth < NESTING_MAX && descend(&scope, address); depth++) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;

		const char *name = text_of(&scope, DW_AT_linkage_name) ?: text_of(&scope, DW_AT_name);

		if (!name)
			return false;
		if (calls++ < INLINED_DEPTH_MAX)
			add_line(known, line, unit,
			         dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL, NULL),
			         number_of(&scope, DW_AT_call_line));
		free(line->function);
		line->function = function_demangle(name);
	}
	return true;
}

static void list_unit(const struct debuginfo *debuginfo, struct unit *unit)
{
	GElf_Shdr header;
	Elf_Data *data = elf_section_data(debuginfo->elf, ".debug_line", &header)
	                         ?: elf_section_data(debuginfo->elf, ".zdebug_line", &header);
	uint64_t offset = number_of(&unit->die, DW_AT_stmt_list);

	if (data && !(header.sh_flags & SHF_COMPRESSED) && offset < data->d_size &&
	    dwarf_hasattr(&unit->die, DW_AT_stmt_list))
		unit->lines = line_table_read((const uint8_t *)data->d_buf + offset, data->d_size - offset,
		                              debuginfo->first_code);
	list_functions(unit, debuginfo->first_code);
	unit->is_listed = true;
}

/* Without the functions that were inlined, their lines would pass for their caller's. */
static uint64_t look_up(struct debuginfo *debuginfo, uint64_t address, struct source_lines *known)
{
	const struct pc_range *range = range_at(&debuginfo->ranges, address);
	struct unit *unit = range ? &debuginfo->units.at[range->owner] : NULL;
	struct source_line line = { .built = debuginfo->built };
	Dwarf_Files *files;

	if (unit && unit->lacks_content)
		debuginfo->problem = "its split debug data is in .dwo files that are missing, or in a .dwp file, which "
				     "libdw reads only from version 0.191";
	if (!unit || unit->lacks_content)
		return 0;
	if (!unit->is_listed)
		list_unit(debuginfo, unit);

	const struct line_row *row = line_table_find(&unit->lines, address);

	if (!row || dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
		return 0;
	if (add_calls(known, &line, unit, address))
		return add_line(known, &line, unit, dwarf_filesrc(files, row->file, NULL, NULL), row->number);
	debuginfo->problem =
		"a part of its debug data is in a file that dwz made, which is missing or of another build";
	free(line.function);
	return 0;
}

uint64_t debuginfo_line(struct debuginfo *debuginfo, uint64_t address, struct source_lines *known)
{
	if (!debuginfo)
		return 0;
	if (debuginfo->fd >= 0)
		list_units(debuginfo);
	if (debuginfo->found.n >= ADDRESSES_KEPT) {
		vec_free(&debuginfo->found);
		index_free(&debuginfo->by_address);
	}

	size_t at = index_add(&debuginfo->by_address, &address, sizeof(address), debuginfo->found.n);
	bool is_new = at == debuginfo->found.n;
	uint64_t *id = is_new ? vec_push(&debuginfo->found) : &debuginfo->found.at[at];

	if (is_new || (*id && !source_lines_find(known, *id)))
		*id = look_up(debuginfo, address, known);
	return *id;
}

const char *debuginfo_take_problem(struct debuginfo *debuginfo)
{
	if (!debuginfo || debuginfo->problem == debuginfo->told)
		return NULL;
	return debuginfo->told = debuginfo->problem;
}

void debuginfo_close(struct debuginfo *debuginfo)
{
	if (!debuginfo)
		return;

	Elf *supplement = dwarf_getelf(debuginfo->supplement);

	vec_each(unit, &debuginfo->units) {
		vec_free(&unit->lines);
		vec_free(&unit->functions);
		vec_free(&unit->ranges);
	}
	vec_free(&debuginfo->units);
	vec_free(&debuginfo->ranges);
	vec_free(&debuginfo->found);
	index_free(&debuginfo->by_address);
	dwarf_end(debuginfo->dwarf);
	elf_end(debuginfo->elf);
	dwarf_end(debuginfo->supplement);
	elf_end(supplement);
	if (debuginfo->fd >= 0)
		close(debuginfo->fd);
	free(debuginfo);
}
#else
uint64_t debuginfo_line(struct debuginfo *debuginfo, uint64_t address, struct source_lines *known)
{
	(void)debuginfo, (void)address, (void)known;
	return 0;
}

const char *debuginfo_take_problem(struct debuginfo *debuginfo)
{
	(void)debuginfo;
	return NULL;
}

void debuginfo_close(struct debuginfo *debuginfo)
{
	(void)debuginfo;
}
#endif
