/* Who holds a lock that a thread waits for, where the lock itself or the kernel says so. */
#pragma once

#include "machine/procfs.h"

/* A tid; 0 unless the address has one of glibc's mutexes, and may be read. */
pid_t lock_holder_of_futex(pid_t pid, pid_t tid, uint64_t address);
/* The process that took the flock or fcntl lock which this one waits for on an inode; or 0. */
pid_t lock_holder_of_file(pid_t pid, uint64_t inode);
/* Whether another process has the descriptor of that lock, and so can let it go. It reads every process's descriptors.
 */
bool lock_holder_shares_file(pid_t holder, uint64_t inode);
