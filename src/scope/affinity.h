/* On which CPUs a scope's tasks can run. */
#pragma once

#include "machine/machine.h"
#include "scope/scope.h"

/*
 * The online ones, as things are now. A command has yet to choose its own, and a cgroup to get its tasks, so for them
 * it is all that they may choose; but for an isolated CPU, some task must have chosen it. A held command has them all.
 */
struct cpuset scope_allowed_cpus(const struct scope *scope, const struct machine *machine);
/* Whether it has them only with all other CPUs. Nothing but one reading an interval then interrupts them. */
bool scope_spares_isolated_cpus(const struct scope *scope);
/* A task that changes its own affinity as it goes will come back, so the scope keeps where it has been. */
void scope_note_cpus(struct scope *scope, const struct frame *frame);
