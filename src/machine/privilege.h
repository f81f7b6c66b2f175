/* Capabilities: held back as permitted only, and raised round the calls that need them. */
#pragma once

#include "base/error.h"

/* First thing in main. Refuses to run setuid or setgid, and lets go of every capability that grouptop has no use for.
 */
int privilege_init(struct error *error);
/* Round perf_event_open, bpf and the like. They nest, and keep errno. */
void privilege_raise(void);
void privilege_lower(void);
/* Whether a CAP_* is there to be raised. */
bool privilege_has(int capability);
/* True with file capabilities: the environment and the user's files then must not steer privileged work. */
bool privilege_is_borrowed(void);
/* In a forked child before exec: it gets what its user would have had without grouptop. */
int privilege_reset_for_exec(void);
