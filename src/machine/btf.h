/*
 * Where the running kernel keeps the members of its structures, from its BTF. libbpf would load all 6 MB of that twice
 * over, which is more than the rest of grouptop. This reads only as far as it must, and keeps little.
 */
#pragma once

#include "base/mem.h"

#define BTF_OF_KERNEL "/sys/kernel/btf/vmlinux"

struct btf_file;

/* NULL where there is none. */
struct btf_file *btf_file_open(const char *path);
/* In bits, or -1. The member may lie in others: "ioac.read_bytes". */
int64_t btf_file_offset(struct btf_file *btf, const char *structure, const char *member);
/* Its id, or 0. */
uint32_t btf_file_function(struct btf_file *btf, const char *name);
void btf_file_close(struct btf_file *btf);
