/* Capabilities: held back as permitted only, and raised round the calls that need them. */
#pragma once

#include "base/error.h"
#include "base/notice.h"

/* First thing in main. Refuses to run setuid or setgid, and takes capabilities out of effect. */
int privilege_init(struct error *error);
/*
 * Gives up for good those that grouptop has no use for. Call it once the last command is forked, or at once if there
 * is none: a child of root that had lost any would regain them at exec, and the kernel then ends its perf events.
 */
void privilege_let_go(void);
/* For a run that only reads and writes files, which may be anybody's. Root keeps its right to reach them. */
void privilege_keep_only_files(void);
/* Round perf_event_open, bpf and the like. They nest, and keep errno. */
void privilege_raise(void);
void privilege_lower(void);
/* Before privilege_let_go, where the user may renice and move tasks: root keeps its right to. */
void privilege_keep_for_actions(void);
/* Runs a function with what the user could do without grouptop's file capabilities. Gives its result, or -errno. */
int privilege_call_as_user(int (*run)(void *context), void *context);
/* Whether a CAP_* is there to be raised. */
bool privilege_has(int capability);
/* True with file capabilities: the environment and the user's files then must not steer privileged work. */
bool privilege_is_borrowed(void);
/* In a forked child before exec: it gets what its user would have had without grouptop. */
int privilege_reset_for_exec(void);
/* Adds a notice where that cannot be had in full. */
void privilege_explain_exec(notices *list);
