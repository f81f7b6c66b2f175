/* Whether counting is enabled: after -D's delay, and as perf's --control protocol says. */
#pragma once

#include "monitor/settings.h"

enum control_command {
	CONTROL_NONE,
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_STOP,
	CONTROL_OTHER, /* ping, or what means nothing here */
};

struct control {
	bool is_open;
	int commands, acknowledgements; /* the latter may be -1 */
	char line[64];                  /* as much of a command as has come */
	size_t length;
	bool is_disabled;
	uint64_t enable_at; /* on the monotonic clock; 0 for no time */
};

/* From "fifo:CONTROL[,ACK]" or "fd:CONTROL[,ACK]". With NULL it stays closed. */
int control_open(struct control *control, const char *spec, struct error *error);
/* At the start of a run. */
void control_start(struct control *control, int64_t delay_ms);
/* The next whole command that has come. It does not wait. */
enum control_command control_read(struct control *control, notices *list);
/* When there is something to do though nothing more has come; or UINT64_MAX. */
uint64_t control_deadline(const struct control *control);
/* Once a command has taken effect. */
void control_acknowledge(const struct control *control);
void control_close(struct control *control);
