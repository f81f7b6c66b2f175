/* The times and bytes of a launched command, whose row stands for its descendants too, living and reaped. */
#pragma once

#include "scope/scope.h"

#include <sys/resource.h>

struct command_times {
	uint64_t user_ns, system_ns; /* each process's are rounded down to a tick */
	uint64_t rounded_off_ns;     /* what that takes from their sum, as far as it is known */
	uint64_t read_bytes, write_bytes;
	bool lacks_io;
	bool lacks_children; /* some descendants' totals may be gone */
	bool is_running;     /* some process of it is, or is ready to */
};

/*
 * Since the launch, at which `reaped_before` was our RUSAGE_CHILDREN. The bytes are read only `with_io`. False if none
 * of its processes is left.
 */
bool command_times_read(struct command_times *times, const struct scope *scope, const struct rusage *reaped_before,
                        bool with_io);
