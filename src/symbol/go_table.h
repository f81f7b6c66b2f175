/* The table that a Go program keeps for its own runtime, stripped or not: its functions, and their frames' sizes. */
#pragma once

#include "symbol/frame_rule.h"
#include "symbol/symtab.h"

struct go_table;

/* Copies it. `text` is where the code starts, unless the table says. NULL for anything but Go 1.18 or later. */
struct go_table *go_table_new(const void *data, size_t size, uint64_t text);
void go_table_list(const struct go_table *table, struct symtab *symtab, uint32_t rank);
/* RULE_NONE outside its functions. Takes NULL, as the next does. */
struct frame_rule go_table_rule(const struct go_table *table, uint64_t address);
void go_table_free(struct go_table *table);
