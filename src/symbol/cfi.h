/* A file's call frame information, which libdw decodes. */
#pragma once

#include "symbol/unwind.h"

struct cfi;

/* The second file, or -1, is the one that has a .debug_frame. Keeps no hold on either descriptor. */
struct cfi *cfi_open(int fd, int debug_fd);
/* The address is in the file's terms. Takes NULL. */
struct frame_rule cfi_rule(struct cfi *cfi, uint64_t address);
/* For RULE_EXPRESSIONS: gives `caller`, which starts as a copy of the frame, its registers. */
bool cfi_evaluate(const struct frame_rule *rule, const struct unwinder *frame, struct unwinder *caller);
void cfi_close(struct cfi *cfi);
