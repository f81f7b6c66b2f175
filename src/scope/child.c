#include "scope/child.h"

#include "base/file.h"
#include "machine/privilege.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define STOP_GRACE_MS 2000
#define STOP_POLL_MS 10

/* The process's own state at start, so there is just one of it. */
static struct {
	sigset_t blocked, ignored;
	struct rlimit files, locked;
} origin;

void child_remember_origin(void)
{
	struct sigaction action;

	sigprocmask(SIG_SETMASK, NULL, &origin.blocked);
	for (int number = 1; number < NSIG; number++)
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&origin.ignored, number);
	getrlimit(RLIMIT_NOFILE, &origin.files);
	getrlimit(RLIMIT_MEMLOCK, &origin.locked);
}

static void restore_origin(void)
{
	for (int number = 1; number < NSIG; number++)
		signal(number, sigismember(&origin.ignored, number) == 1 ? SIG_IGN : SIG_DFL);
	setrlimit(RLIMIT_NOFILE, &origin.files);
	setrlimit(RLIMIT_MEMLOCK, &origin.locked);
	sigprocmask(SIG_SETMASK, &origin.blocked, NULL);
}

static void redirect(enum child_output output, int captured)
{
	if (output == CHILD_TO_STDERR)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (output != CHILD_CAPTURED)
		return;
	if (isatty(STDIN_FILENO))
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	if (isatty(STDERR_FILENO))
		dup2(captured, STDERR_FILENO);
	dup2(captured, STDOUT_FILENO);
}

/* Says that it is ready, waits for one byte, and sends errno if the exec fails. */
static _Noreturn void run_child(int gate, char *const *argv)
{
	int code = -privilege_reset_for_exec();
	char go = 0;

	restore_origin();
	if (write(gate, &go, 1) != 1 || read(gate, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	if (!code) {
		execvp(argv[0], argv);
		code = errno;
	}
	send(gate, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(code == ENOENT ? 127 : 126);
}

/* On disk where it can be, since a command may print without end. */
static int open_capture(void)
{
	int fd = open(getenv("TMPDIR") ?: "/tmp", O_TMPFILE | O_RDWR | O_APPEND | O_CLOEXEC, 0600);

	return fd >= 0 ? fd : memfd_create("output", MFD_CLOEXEC);
}

int child_fork(struct child *child, char *const *argv, enum child_output output, struct error *error)
{
	int gate[2];
	char ready;

	*child = (struct child){ .gate = -1, .captured = -1, .name = argv[0] };
	if ((output == CHILD_CAPTURED && (child->captured = open_capture()) < 0) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return error_set(error, EIO, "cannot start '%s': %s", argv[0], strerror(errno));
	/* Left ignored, it would reap the command behind our back. */
	signal(SIGCHLD, SIG_DFL);

	pid_t pid = fork();

	if (pid == 0) {
		close(gate[0]);
		redirect(output, child->captured);
		run_child(gate[1], argv);
	}
	privilege_let_go();
	close(gate[1]);
	child->gate = gate[0];
	child->pid = MAX(pid, 0);
	if (pid < 0 || read(child->gate, &ready, 1) != 1)
		return error_set(error, EIO, "cannot start '%s': %s", argv[0], strerror(errno));
	return 0;
}

static bool reap(struct child *child, int options)
{
	int status;

	if (child->pid && !child->ended && wait4(child->pid, &status, options, &child->usage) == child->pid) {
		child->ended = true;
		child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	}
	return child->ended;
}

int child_release(struct child *child, struct error *error)
{
	int code = 0;

	child->released = true;

	bool failed =
		send(child->gate, "", 1, MSG_NOSIGNAL) == 1 && read(child->gate, &code, sizeof(code)) == sizeof(code);

	file_close(&child->gate);
	if (!failed)
		return 0;
	reap(child, 0);
	return error_set(error, ECHILD, "cannot run '%s': %s", child->name,
	                 code == ENOENT ? "command not found" : strerror(code));
}

bool child_has_ended(struct child *child)
{
	return reap(child, WNOHANG);
}

void child_stop(struct child *child)
{
	if (!child->pid || child_has_ended(child))
		return;
	file_close(&child->gate);
	if (child->released) {
		kill(child->pid, SIGTERM);
		kill(child->pid, SIGCONT);
		for (int waited = 0; waited < STOP_GRACE_MS && !child_has_ended(child); waited += STOP_POLL_MS)
			poll(NULL, 0, STOP_POLL_MS);
	}
	if (!child->ended)
		kill(child->pid, SIGKILL);
	reap(child, 0);
}

void child_replay_output(struct child *child, int fd)
{
	char buffer[16384];
	ssize_t got;

	if (!child->pid || child->captured < 0)
		return;
	for (off_t at = 0; (got = pread(child->captured, buffer, sizeof(buffer), at)) > 0; at += got)
		if ((got = write(fd, buffer, (size_t)got)) <= 0)
			break;
	file_close(&child->captured);
}
