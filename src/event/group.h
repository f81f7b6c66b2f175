/* Lays out a resolved group: one instance for each PMU, its members in the order that the kernel needs. */
#pragma once

#include "event/resolved.h"

/* Refuses members that can never be on one PMU together. `text` is what their spans refer to. */
int group_check(const struct resolved_group *origin, const char *text, struct error *error);
/* The group takes over its origin. */
void group_build(struct plan_group *group, struct resolved_group *origin, const struct machine *machine);
void plan_slots_free(plan_slots *slots);
void plan_instance_free(struct plan_instance *instance);
/* Frees the origin too, unless it was taken away. */
void plan_group_free(struct plan_group *group);
