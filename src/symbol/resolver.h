/* Turns the addresses in samples into functions, and on request into source lines. */
#pragma once

#include "base/notice.h"
#include "symbol/jit_addresses.h"
#include "symbol/kallsyms.h"
#include "symbol/maps.h"

/* Zeroed is ready. */
struct resolver {
	struct functions functions;
	struct jit_addresses jit_addresses;
	struct source_lines lines;
	struct dsos dsos;
	struct maps_table maps_table;
	struct kallsyms kallsyms;
	pid_t denied;      /* the first process with an address that went unnamed for lack of rights; or 0 */
	pid_t unnamed_jvm; /* the last Java process with code that its map did not name; or 0 */
	notices notices;   /* on files that could not be read */
	uint64_t round;    /* to be advanced whenever JITs' maps and the kernel's modules are worth another look */
	size_t names_after_sweep;
};

/* Where an address is. It is made of whole words, so that it can be part of a key. */
struct location {
	uint64_t function; /* an id for resolver_function */
	uint64_t line;     /* where that is known already, as in a recording; else 0 */
	union {
		struct dso *dso; /* borrowed; or NULL */
		uint64_t dso_word;
	};
	uint64_t address; /* in the file's terms; a JIT's as it is; in the kernel, the same as `offset` */
	uint64_t offset;  /* from the function's start; 0 in an unknown one */
};

struct code_place {
	struct location location;
	bool is_mapped; /* else the address is no code */
	bool is_jit;
};

/* Takes any record that is to be followed, before the samples that precede it are resolved. */
void resolver_preview(struct resolver *resolver, const struct perf_event_header *record);
/* Follows a record of mmap, fork, exec or the kernel's own code, and ignores any other. */
void resolver_follow(struct resolver *resolver, const struct perf_event_header *record);
/* In the kernel or in the process, whichever has the address. */
struct location resolver_locate(struct resolver *resolver, pid_t pid, uint64_t address);
/* In a process. */
struct code_place resolver_place(struct resolver *resolver, struct maps *maps, uint64_t address);
/* Code of this object that has no name. */
struct location resolver_unknown(struct resolver *resolver, const char *path);
/* A frame for what is no code, such as [lost]. */
struct location resolver_label(struct resolver *resolver, const char *name);
/* The process's name, as the id of a function. */
uint64_t resolver_program(struct resolver *resolver, pid_t pid);

/* For an id from a location. In a JIT's code the answer may improve after resolver_name_late. */
const struct function *resolver_function(const struct resolver *resolver, uint64_t id);
void resolver_name_late(struct resolver *resolver);
/* The id of its innermost line, or else of a range of addresses; 0 where neither would say anything. */
uint64_t resolver_line(struct resolver *resolver, const struct location *location);

/* Lets go of what belonged to processes that have gone, and of files whose `idle` nobody resets. Once a second. */
void resolver_sweep(struct resolver *resolver);
/* Whether names have piled up. If so, keep those that are in use, and then forget the rest. */
bool resolver_needs_sweep(const struct resolver *resolver);
void resolver_keep(struct resolver *resolver, uint64_t function, uint64_t line);
void resolver_forget(struct resolver *resolver);
/* The tables of files and of the kernel, which take long to load, to one that has none. */
void resolver_move_symbols(struct resolver *to, struct resolver *from);
void resolver_free(struct resolver *resolver);
