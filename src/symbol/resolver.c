#include "symbol/resolver.h"

#include "symbol/files.h"

#include <inttypes.h>

#define SWEEP_FLOOR 1024
#define RANGE_SIZE 16
#define UNKNOWN_RANGE_SIZE 64 /* where there are no functions to go by, a range should hold a whole loop */

/* A user address, with what is needed to unwind from it. */
struct place {
	struct location location;
	bool is_mapped;
	struct cfi *cfi;
};

struct walk {
	struct resolver *resolver;
	struct maps *maps;
	struct location *stack;
	size_t depth;
};

static void follow_mmap(struct resolver *resolver, const struct mmap_record *record)
{
	if (record->header.size <= sizeof(*record) + sizeof(struct record_trailer))
		return;

	char *path = mem_strndup(record->path, record->header.size - sizeof(*record) - sizeof(struct record_trailer));
	struct mapping mapping = { .start = record->start,
		                   .end = record->start + record->length,
		                   .offset = record->offset,
		                   .inode = record->inode,
		                   .path = path };

	maps_map(maps_table_get(&resolver->maps_table, record->pid), &mapping);
	free(path);
}

static void follow_comm(struct resolver *resolver, const struct comm_record *record)
{
	size_t fixed = sizeof(*record) + sizeof(struct record_trailer);

	if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		maps_table_exec(&resolver->maps_table, record->pid);
	if (record->pid == record->tid && record->header.size > fixed)
		snprintf(maps_table_get(&resolver->maps_table, record->pid)->name, PROC_NAME_SIZE, "%.*s",
		         (int)(record->header.size - fixed), record->name);
}

void resolver_follow(struct resolver *resolver, const struct perf_event_header *record)
{
	const struct fork_record *birth = (const void *)record;

	if (record->type == PERF_RECORD_MMAP2)
		follow_mmap(resolver, (const void *)record);
	else if (record->type == PERF_RECORD_FORK && birth->pid == birth->tid)
		maps_table_fork(&resolver->maps_table, birth->parent_pid, birth->pid);
	else if (record->type == PERF_RECORD_COMM)
		follow_comm(resolver, (const void *)record);
	else if (record->type == PERF_RECORD_KSYMBOL)
		kallsyms_follow(&resolver->kallsyms, (const void *)record);
	else if (record->type == PERF_RECORD_LOST)
		maps_table_mark_stale(&resolver->maps_table);
}

static struct location unknown_in(struct resolver *resolver, const char *path)
{
	return (struct location){ .function = functions_add(&resolver->functions, UNKNOWN_NAME, path) };
}

static struct location locate_kernel(struct resolver *resolver, uint64_t address)
{
	uint64_t start, function = kallsyms_function(&resolver->kallsyms, address, resolver->round,
	                                             &resolver->functions, &start);

	return function ? (struct location){ function, .address = address - start, .offset = address - start }
	                : unknown_in(resolver, KERNEL_OBJECT);
}

static struct location locate_jit(struct resolver *resolver, struct maps *maps, uint64_t address)
{
	struct jit_map *map = maps->jit ?: maps_table_jit(&resolver->maps_table, maps);
	uint64_t start = address,
		 function = jit_map_function(map, address, resolver->round, &resolver->functions, &start);

	if (!function)
		function = jit_addresses_add(&resolver->jit_addresses, map, address,
		                             unknown_in(resolver, JIT_OBJECT).function);
	return (struct location){ function, .address = address, .offset = address - start };
}

static struct location locate_in_file(struct resolver *resolver, struct dso *dso, uint64_t address)
{
	struct symbol *symbol = symtab_find(&dso->elf_file.symtab, address);
	uint64_t function = symbol ? symtab_function(&dso->elf_file.symtab, symbol, &resolver->functions, dso->path)
	                           : unknown_in(resolver, dso->path).function;

	return (struct location){ function, .dso = dso, .address = address,
		                  .offset = symbol ? address - symbol->start : 0 };
}

static struct place locate_user(struct resolver *resolver, struct maps *maps, uint64_t address)
{
	struct mapping *mapping = maps_find(maps, address);
	struct place place = { .is_mapped = mapping != NULL };

	if (!mapping) {
		if (maps->denied && !resolver->denied)
			resolver->denied = maps->pid;
		place.location = unknown_in(resolver, UNKNOWN_NAME);
		return place;
	}
	if (!mapping->sought) {
		mapping->dso = dsos_find(&resolver->dsos, maps->pid, mapping);
		mapping->sought = true;
		if (!mapping->dso && !resolver->denied && !mapping_is_jit(mapping) && mapping->inode &&
		    process_file_is_denied(maps->pid, mapping->path))
			resolver->denied = maps->pid;
	}

	const struct elf_file *elf_file = mapping->dso ? &mapping->dso->elf_file : NULL;
	uint64_t in_file;

	if (mapping_is_jit(mapping)) {
		place.location = locate_jit(resolver, maps, address);
	} else if (elf_file && elf_file_address(elf_file, address - mapping->start + mapping->offset, &in_file)) {
		place.location = locate_in_file(resolver, mapping->dso, in_file);
		place.cfi = elf_file->cfi;
	} else {
		place.location = unknown_in(resolver, mapping->path);
	}
	return place;
}

struct location resolver_locate(struct resolver *resolver, pid_t pid, uint64_t address)
{
	if (address >> 63)
		return locate_kernel(resolver, address);
	return locate_user(resolver, maps_table_get(&resolver->maps_table, pid), address).location;
}

static bool walk_add(struct walk *walk, struct location location)
{
	if (walk->depth == STACK_DEPTH_MAX)
		return false;
	walk->stack[walk->depth++] = location;
	return true;
}

/* Code without frame pointers leads to rubbish, so a caller must be code. */
static bool walk_add_user(struct walk *walk, const struct place *place)
{
	return (place->is_mapped || walk->depth == 0) && walk_add(walk, place->location);
}

static void walk_chain(struct walk *walk, const struct sample *sample)
{
	uint64_t context = 0;
	bool is_first = true;

	for (size_t i = 0; i < sample->n_chain; i++) {
		uint64_t address = sample->chain[i];

		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			context = address;
			is_first = true;
			continue;
		}
		/* With :p the sample's own address is the exact one. A return address may be past its function's end.
		 */
		if (is_first && walk->depth == 0 && address >> 63 == sample->head->ip >> 63)
			address = sample->head->ip;
		else if (!is_first)
			address--;
		is_first = false;
		if (context == (uint64_t)PERF_CONTEXT_KERNEL) {
			walk_add(walk, locate_kernel(walk->resolver, address));
		} else if (context == (uint64_t)PERF_CONTEXT_USER) {
			struct place place = locate_user(walk->resolver, walk->maps, address);

			if (!walk_add_user(walk, &place))
				return;
		}
	}
}

size_t resolver_unwind(struct resolver *resolver, pid_t pid, struct unwinder *unwinder,
                       struct location stack[STACK_DEPTH_MAX], size_t depth)
{
	struct walk walk = { resolver, maps_table_get(&resolver->maps_table, pid), stack, depth };
	struct place place;

	do
		place = locate_user(resolver, walk.maps, unwinder->pc - !unwinder->pc_is_exact);
	while (walk_add_user(&walk, &place) && unwind_step(unwinder, place.cfi, place.location.address));
	return walk.depth;
}

static void walk_copied_stack(struct walk *walk, const struct sample *sample)
{
	struct unwinder unwinder;
	size_t first = walk->depth;

	if (!unwind_start(&unwinder, sample))
		return;
	walk->depth = resolver_unwind(walk->resolver, sample->head->pid, &unwinder, walk->stack, first);
	if (first == 0 && sample->head->ip >> 63 == 0)
		walk->stack[0] = locate_user(walk->resolver, walk->maps, sample->head->ip).location;
}

size_t resolver_stack(struct resolver *resolver, const struct sample *sample, struct location stack[STACK_DEPTH_MAX])
{
	struct walk walk = { resolver, maps_table_get(&resolver->maps_table, sample->head->pid), stack, 0 };
	unsigned mode = sample->head->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	/* A guest's addresses mean nothing here. */
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) {
		stack[0] = unknown_in(resolver, "[guest]");
		return 1;
	}
	walk_chain(&walk, sample);
	walk_copied_stack(&walk, sample);
	if (walk.depth == 0)
		walk_add(&walk, resolver_locate(resolver, sample->head->pid, sample->head->ip));
	return walk.depth;
}

struct location resolver_label(struct resolver *resolver, const char *name)
{
	return (struct location){ .function = functions_add(&resolver->functions, name, name) };
}

uint64_t resolver_program(struct resolver *resolver, pid_t pid)
{
	const char *name = pid ? maps_table_get(&resolver->maps_table, pid)->name : "swapper";

	return functions_add(&resolver->functions, *name ? name : UNKNOWN_NAME, "[comm]");
}

const struct function *resolver_function(const struct resolver *resolver, uint64_t id)
{
	const struct jit_address *late = jit_addresses_find(&resolver->jit_addresses, id);

	return functions_find(&resolver->functions, late ? late->function : id);
}

void resolver_name_late(struct resolver *resolver)
{
	jit_addresses_name(&resolver->jit_addresses, ++resolver->round, &resolver->functions);
}

uint64_t resolver_line(struct resolver *resolver, const struct location *location)
{
	uint64_t line = location->dso
	                        ? debuginfo_line(location->dso->elf_file.debuginfo, location->address, &resolver->lines)
	                        : location->line;
	const struct function *function = resolver_function(resolver, location->function);
	bool is_unknown = strcmp(function->name, UNKNOWN_NAME) == 0;
	bool is_offset = !is_unknown && strcmp(function->path, KERNEL_OBJECT) == 0;
	uint64_t size = is_unknown ? UNKNOWN_RANGE_SIZE : RANGE_SIZE, first = location->address / size * size;
	char range[48];

	if (line || !(location->address || is_offset))
		return line;
	snprintf(range, sizeof(range), "%s0x%" PRIx64 "-0x%" PRIx64, is_offset ? "+" : "", first, first + size - 1);
	return source_lines_add(&resolver->lines, &(struct source_line){ .range = range, .number = first });
}

static size_t count_names(const struct resolver *resolver)
{
	return resolver->functions.all.n + resolver->jit_addresses.all.n + resolver->lines.all.n;
}

bool resolver_needs_sweep(const struct resolver *resolver)
{
	return count_names(resolver) >= SWEEP_FLOOR + 2 * resolver->names_after_sweep;
}

void resolver_keep(struct resolver *resolver, uint64_t function, uint64_t line)
{
	struct jit_address *late = jit_addresses_find(&resolver->jit_addresses, function);

	if (late)
		late->kept = true;
	functions_find(&resolver->functions, late ? late->function : function)->kept = true;
	source_lines_keep(&resolver->lines, line);
}

void resolver_forget(struct resolver *resolver)
{
	jit_addresses_sweep(&resolver->jit_addresses);
	functions_sweep(&resolver->functions);
	source_lines_sweep(&resolver->lines);
	resolver->names_after_sweep = count_names(resolver);
}

void resolver_sweep(struct resolver *resolver)
{
	maps_table_sweep(&resolver->maps_table);
	dsos_sweep(&resolver->dsos);
}

void resolver_free(struct resolver *resolver)
{
	maps_table_free(&resolver->maps_table);
	dsos_free(&resolver->dsos);
	functions_free(&resolver->functions);
	jit_addresses_free(&resolver->jit_addresses);
	source_lines_free(&resolver->lines);
	kallsyms_free(&resolver->kallsyms);
}
