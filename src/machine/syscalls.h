/* This architecture's system calls: their names, and what each waits for. */
#pragma once

#include "base/mem.h"
#include "machine/wait_cause.h"
#include "machine/wait_state.h"

#define SYSCALL_NAME_SIZE 24
#define SYSCALL_NONE (-1)
#define SYSCALL_UNKNOWN (-2)
#define SYSCALL_COMPAT 0x10000 /* added to the number of a 32-bit program's call, which has another meaning */

/* By number, from the kernel headers of the build; NULL for a gap. */
extern const char *const syscall_names[SYSCALLS_MAX];

void syscall_name(char name[SYSCALL_NAME_SIZE], int number);
/* By number: an enum call_kind. */
const uint8_t *syscall_kinds(void);
/* By number: an enum call_target. */
const uint8_t *syscall_targets(void);
