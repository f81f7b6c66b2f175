/* Lays out a resolved group: one instance for each PMU, its members in the order that the kernel needs. */
#pragma once

#include "event/resolved.h"

/* Refuses members that can never be on one PMU together. `text` is what their spans refer to. */
int group_check(const struct resolved_group *origin, const char *text, struct error *error);
/* The group takes over its origin. */
void group_build(struct plan_group *group, struct resolved_group *origin, const struct machine *machine);
/* A core has one slots counter. As in perf, topdown events outside braces share it in one group, and do not multiplex.
 */
void groups_join_topdown(struct plan *plan, const struct machine *machine);
/* On a PMU that has `slots`: whether the code is one of the shares that are read out of it. */
bool group_is_topdown_metric(uint64_t config);
/* Sets is_level_1 and slots_is_sum, once the instance has its slots. */
void group_note_level_1(struct plan_instance *instance, const struct machine *machine);
void plan_slots_free(plan_slots *slots);
void plan_instance_free(struct plan_instance *instance);
/* Frees the origin too, unless it was taken away. */
void plan_group_free(struct plan_group *group);
