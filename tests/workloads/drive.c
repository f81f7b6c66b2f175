/*
 * drive COLUMNSxROWS STEP... -- COMMAND...
 *
 * Runs a command on a pseudo-terminal in a lab guest, where no terminal emulator is at hand. What it draws goes to
 * $OUT/N.screen, with a mark for each snapshot and resize, and tests/harness/terminal.py plays that back.
 * Steps: sleep:SECONDS, wait:TEXT, keys:BYTES, size:COLUMNSxROWS, snap:NAME, run:SHELL-COMMAND. A wait looks at the
 * bytes written since the last keys or size, and after what the wait before it found: how the terminal cuts them into
 * reads makes no difference. The exit status is the command's, which the steps must end; or 124 if a wait runs out.
 */
#include <poll.h>
#include <pty.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WAIT_SECONDS 10
#define QUIET_MS 25

struct session {
	int master;
	pid_t child;
	FILE *log;
	bool closed;
	char recent[1 << 16];
	size_t n_recent;
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct winsize parse_size(const char *text)
{
	char *end;
	struct winsize size = { .ws_col = (unsigned short)strtoul(text, &end, 10) };

	size.ws_row = (unsigned short)strtoul(end + (*end == 'x'), NULL, 10);
	return size;
}

/* Whether anything was drawn within the time. */
static bool copy_output(struct session *session, int timeout_ms)
{
	struct pollfd ready = { .fd = session->master, .events = POLLIN };
	size_t half = sizeof(session->recent) / 2;

	if (session->closed || poll(&ready, 1, timeout_ms) <= 0)
		return false;
	if (session->n_recent > half) {
		memmove(session->recent, session->recent + session->n_recent - half, half);
		session->n_recent = half;
	}

	ssize_t got = read(session->master, session->recent + session->n_recent, half);

	session->closed = got <= 0;
	if (session->closed)
		return false;
	fwrite(session->recent + session->n_recent, 1, (size_t)got, session->log);
	session->n_recent += (size_t)got;
	return true;
}

/* Whether the text is among the recent bytes. If so, only those after it are kept. */
static bool pass_over(struct session *session, const char *text)
{
	const char *found = memmem(session->recent, session->n_recent, text, strlen(text));

	if (!found)
		return false;
	found += strlen(text);
	session->n_recent -= (size_t)(found - session->recent);
	memmove(session->recent, found, session->n_recent);
	return true;
}

/* Whether the text, which may be NULL, came before the time was up. */
static bool copy_until(struct session *session, double seconds, const char *text)
{
	double end = now() + seconds;

	while (!text || !pass_over(session, text)) {
		if (session->closed || now() >= end)
			return false;
		copy_output(session, (int)((end - now()) * 1000) + 1);
	}
	return true;
}

/* On a loaded machine a pause in the output may only mean that the command waits for a CPU. */
static bool is_runnable(pid_t pid)
{
	char path[64], line[512] = "";

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);

	FILE *file = fopen(path, "re");
	bool runnable = file && fgets(line, sizeof(line), file) && (strstr(line, ") R ") || strstr(line, ") D "));

	if (file)
		fclose(file);
	return runnable;
}

static void finish_redraw(struct session *session)
{
	double end = now() + WAIT_SECONDS;

	while (!session->closed && now() < end)
		if (!copy_output(session, QUIET_MS) && !is_runnable(session->child) && !copy_output(session, 0))
			return;
}

static const char *argument_of(const char *step, const char *verb)
{
	return strncmp(step, verb, strlen(verb)) == 0 ? step + strlen(verb) : NULL;
}

static bool run_step(struct session *session, const char *step)
{
	const char *argument;

	if (argument_of(step, "keys:") || argument_of(step, "size:"))
		session->n_recent = 0;
	if ((argument = argument_of(step, "wait:")))
		return copy_until(session, WAIT_SECONDS, argument);
	if ((argument = argument_of(step, "keys:")))
		return write(session->master, argument, strlen(argument)) >= 0;
	if ((argument = argument_of(step, "run:")))
		return system(argument) == 0; // NOLINT(cert-env33-c)
	if ((argument = argument_of(step, "sleep:"))) {
		copy_until(session, strtod(argument, NULL), NULL);
		return true;
	}
	if ((argument = argument_of(step, "size:"))) {
		struct winsize size = parse_size(argument);

		fprintf(session->log, "%c%s%c", 0, step, 0);
		return ioctl(session->master, TIOCSWINSZ, &size) == 0;
	}
	if (!argument_of(step, "snap:"))
		return false;
	finish_redraw(session);
	return fprintf(session->log, "%c%s%c", 0, step, 0) > 0;
}

int main(int argc, char **argv)
{
	static struct session session;
	char path[4096];
	int dashes = 2, status;

	while (dashes < argc && strcmp(argv[dashes], "--") != 0)
		dashes++;
	snprintf(path, sizeof(path), "%s/%d.screen", getenv("OUT") ?: ".", getpid());
	if (dashes + 1 >= argc || !(session.log = fopen(path, "we"))) {
		fputs("usage: drive COLUMNSxROWS STEP... -- COMMAND...\n", stderr);
		return 2;
	}
	setvbuf(session.log, NULL, _IONBF, 0);
	fprintf(session.log, "%csize:%s%c", 0, argv[1], 0);

	struct winsize size = parse_size(argv[1]);
	pid_t child = forkpty(&session.master, NULL, NULL, &size);

	session.child = child;
	if (child == 0)
		execvp(argv[dashes + 1], argv + dashes + 1);
	if (child <= 0) {
		perror(argv[dashes + 1]);
		return 127;
	}
	for (int i = 2; i < dashes; i++) {
		if (!run_step(&session, argv[i])) {
			fprintf(stderr, "drive: failed at '%s'\n", argv[i]);
			run_step(&session, "snap:failed");
			return 124;
		}
	}
	while (!session.closed)
		copy_output(&session, -1);
	run_step(&session, "snap:end");
	waitpid(child, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
