#include "symbol/resolver.h"

#include "symbol/files.h"

#include <inttypes.h>

#define SWEEP_FLOOR 1024
#define NOTICES_KEPT 8
#define RANGE_SIZE 16
#define UNKNOWN_RANGE_SIZE 64 /* where there are no functions to go by, a range should hold a whole loop */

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

static bool is_birth_of_process(const struct perf_event_header *record)
{
	const struct fork_record *birth = (const void *)record;

	return record->type == PERF_RECORD_FORK && birth->pid == birth->tid;
}

static bool is_exec(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

static void follow_comm(struct resolver *resolver, const struct comm_record *record)
{
	size_t fixed = sizeof(*record) + sizeof(struct record_trailer);

	if (is_exec(&record->header))
		maps_table_exec(&resolver->maps_table, record->pid);
	if (record->pid == record->tid && record->header.size > fixed)
		snprintf(maps_table_get(&resolver->maps_table, record->pid)->name, PROC_NAME_SIZE, "%.*s",
		         (int)(record->header.size - fixed), record->name);
}

void resolver_preview(struct resolver *resolver, const struct perf_event_header *record)
{
	if (is_birth_of_process(record))
		maps_table_expect_change(&resolver->maps_table, ((const struct fork_record *)record)->pid);
	else if (is_exec(record))
		maps_table_expect_change(&resolver->maps_table, ((const struct comm_record *)record)->pid);
}

void resolver_follow(struct resolver *resolver, const struct perf_event_header *record)
{
	const struct fork_record *birth = (const void *)record;

	if (record->type == PERF_RECORD_MMAP2)
		follow_mmap(resolver, (const void *)record);
	else if (is_birth_of_process(record))
		maps_table_fork(&resolver->maps_table, birth->parent_pid, birth->pid);
	else if (record->type == PERF_RECORD_COMM)
		follow_comm(resolver, (const void *)record);
	else if (record->type == PERF_RECORD_KSYMBOL)
		kallsyms_follow(&resolver->kallsyms, (const void *)record);
	else if (record->type == PERF_RECORD_LOST)
		maps_table_mark_stale(&resolver->maps_table);
}

struct location resolver_unknown(struct resolver *resolver, const char *path)
{
	return (struct location){ .function = functions_add(&resolver->functions, UNKNOWN_NAME, path) };
}

static struct location locate_kernel(struct resolver *resolver, uint64_t address)
{
	uint64_t start, function = kallsyms_function(&resolver->kallsyms, address, resolver->round,
	                                             &resolver->functions, &start);

	return function ? (struct location){ function, .address = address - start, .offset = address - start }
	                : resolver_unknown(resolver, KERNEL_OBJECT);
}

static struct location locate_jit(struct resolver *resolver, struct maps *maps, uint64_t address)
{
	if (resolver->maps_table.is_recorded)
		return resolver_unknown(resolver, JIT_OBJECT);

	struct jit_map *map = maps->jit ?: maps_table_jit(&resolver->maps_table, maps);
	uint64_t start = address,
		 function = jit_map_function(map, address, resolver->round, &resolver->functions, &start);

	if (!function && maps->is_jvm)
		resolver->unnamed_jvm = maps->pid;
	if (!function)
		function = jit_addresses_add(&resolver->jit_addresses, map, address,
		                             resolver_unknown(resolver, JIT_OBJECT).function);
	return (struct location){ function, .address = address, .offset = address - start };
}

static struct location locate_in_file(struct resolver *resolver, struct dso *dso, uint64_t address)
{
	struct symbol *symbol = symtab_find(&dso->elf_file.symtab, address);
	uint64_t function = symbol ? symtab_function(&dso->elf_file.symtab, symbol, &resolver->functions, dso->path)
	                           : resolver_unknown(resolver, dso->path).function;

	return (struct location){ function, .dso = dso, .address = address,
		                  .offset = symbol ? address - symbol->start : 0 };
}

static void seek_file(struct resolver *resolver, const struct maps *maps, struct mapping *mapping)
{
	mapping->dso = dsos_find(&resolver->dsos, maps->pid, mapping);
	if (!mapping->dso && !resolver->denied && !mapping_is_jit(mapping) && mapping->inode &&
	    process_file_is_denied(maps->pid, mapping->path))
		resolver->denied = maps->pid;
}

static void seek_recorded_file(struct resolver *resolver, const struct maps *maps, struct mapping *mapping)
{
	(void)maps;
	mapping->dso = dsos_find_by_build_id(&resolver->dsos, mapping);
	if (mapping->dso || resolver->notices.n >= NOTICES_KEPT)
		return;
	if (mapping_is_jit(mapping))
		notices_add(&resolver->notices, NOTICE_INFO,
		            "a JIT's code has no build id, and so no names: 'perf inject --jit' gives it both");
	else if (mapping->build_id.size)
		notices_add(&resolver->notices, NOTICE_INFO,
		            "%.300s has no names: no file with its build id is there, or in perf's cache in ~/.debug",
		            mapping->path);
	else
		notices_add(&resolver->notices, NOTICE_INFO,
		            "some code has no names, since perf did not record its build id: give perf record "
		            "--buildid-mmap");
}

struct code_place resolver_place(struct resolver *resolver, struct maps *maps, uint64_t address)
{
	struct mapping *mapping = maps_find(maps, address);
	struct code_place place = { .is_mapped = mapping != NULL };

	if (!mapping) {
		if (maps->denied && !resolver->denied)
			resolver->denied = maps->pid;
		place.location = resolver_unknown(resolver, UNKNOWN_NAME);
		return place;
	}
	if (!mapping->sought)
		(resolver->maps_table.is_recorded ? seek_recorded_file : seek_file)(resolver, maps, mapping);
	mapping->sought = true;

	const struct elf_file *elf_file = mapping->dso ? &mapping->dso->elf_file : NULL;
	uint64_t in_file;

	place.is_jit = mapping_is_jit(mapping);
	if (place.is_jit) {
		place.location = locate_jit(resolver, maps, address);
	} else if (elf_file && elf_file_address(elf_file, address - mapping->start + mapping->offset, &in_file)) {
		place.location = locate_in_file(resolver, mapping->dso, in_file);
	} else {
		place.location = resolver_unknown(resolver, mapping->path);
	}
	return place;
}

struct location resolver_locate(struct resolver *resolver, pid_t pid, uint64_t address)
{
	if (address >> 63)
		return locate_kernel(resolver, address);
	return resolver_place(resolver, maps_table_get(&resolver->maps_table, pid), address).location;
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

static uint64_t find_line(struct resolver *resolver, const struct dso *dso, uint64_t address)
{
	uint64_t line = debuginfo_line(dso->elf_file.debuginfo, address, &resolver->lines);
	const char *problem = debuginfo_take_problem(dso->elf_file.debuginfo);

	if (problem && resolver->notices.n < NOTICES_KEPT)
		notices_add(&resolver->notices, NOTICE_INFO, "%.200s has addresses in place of lines: %s",
		            basename(dso->path), problem);
	return line;
}

uint64_t resolver_line(struct resolver *resolver, const struct location *location)
{
	uint64_t line = location->dso ? find_line(resolver, location->dso, location->address) : location->line;
	const struct function *function = resolver_function(resolver, location->function);
	bool is_unknown = function_is_unnamed(function->name);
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

void resolver_move_symbols(struct resolver *to, struct resolver *from)
{
	to->dsos = from->dsos;
	to->kallsyms = from->kallsyms;
	from->dsos = (struct dsos){ 0 };
	from->kallsyms = (struct kallsyms){ 0 };
}

void resolver_free(struct resolver *resolver)
{
	maps_table_free(&resolver->maps_table);
	dsos_free(&resolver->dsos);
	functions_free(&resolver->functions);
	jit_addresses_free(&resolver->jit_addresses);
	source_lines_free(&resolver->lines);
	kallsyms_free(&resolver->kallsyms);
	notices_free(&resolver->notices);
}
