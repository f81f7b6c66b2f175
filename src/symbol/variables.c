#include "symbol/variables.h"

#include "symbol/files.h"
#include "symbol/maps.h"

#include <inttypes.h>

#define ONE_LOCK_SIZE_MAX 56 /* of pthread_rwlock_t, which is the largest */

static void read_mappings(struct mapped_files *process)
{
	FILE *in = process_open_proc(process_living_id(process->pid), "maps");
	struct mapping mapping, before = { 0 };
	char *line = NULL;
	size_t room = 0;

	while (in && getline(&line, &room, in) > 0) {
		mapping_parse(&mapping, line);
		if (mapping.inode || (before.inode && before.end == mapping.start)) {
			mapping.path = mem_strdup(mapping.path);
			*vec_push(&process->mappings) = mapping;
		}
		before = mapping;
	}
	free(line);
	if (in)
		fclose(in);
}

/* Of the start of the file to which the address belongs; or NULL. */
static const struct mapping *find_first_mapping(const struct mapped_files *process, uint64_t address)
{
	const struct mapping *first = NULL;

	vec_each(mapping, &process->mappings) {
		if (mapping->inode && (!first || first->inode != mapping->inode))
			first = mapping;
		if (mapping->start <= address && address < mapping->end)
			return first && !first->offset ? first : NULL;
	}
	return NULL;
}

char *variables_name(struct variables *variables, pid_t pid, uint64_t address)
{
	bool is_new = !keyed_find(&variables->processes, pid);
	struct mapped_files *process = keyed_add(&variables->processes, pid);

	if (is_new)
		read_mappings(process);
	variables->dsos.wants_variables = true;

	const struct mapping *first = find_first_mapping(process, address);
	struct dso *dso = first ? dsos_find(&variables->dsos, pid, first) : NULL;

	if (!dso || !dso->elf_file.segments.n)
		return NULL;

	const struct elf_file *file = &dso->elf_file;
	uint64_t in_file = address - first->start + file->segments.at->address - file->segments.at->offset;
	struct symbol *symbol = symtab_find(&file->symtab, in_file);

	dso->idle = 0;
	if (!symbol)
		return NULL;

	char *name = function_demangle(symtab_name(&file->symtab, symbol));

	if (symbol->size > ONE_LOCK_SIZE_MAX)
		mem_append(&name, "+0x%" PRIx64, in_file - symbol->start);
	return name;
}

void variables_forget_maps(struct variables *variables)
{
	vec_each(process, &variables->processes) {
		vec_each(mapping, &process->mappings)
			free(mapping->path);
		vec_free(&process->mappings);
	}
	keyed_free(&variables->processes);
}

void variables_free(struct variables *variables)
{
	variables_forget_maps(variables);
	dsos_free(&variables->dsos);
}
