#include "scope/child.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/quit.h"
#include "base/text.h"
#include "machine/privilege.h"
#include "scope/forker.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE_NS (2 * NS_PER_SECOND)
/* After a signal to quit: until so long after the signal, but no less than the next. */
#define HURRIED_GRACE_NS (500 * NS_PER_MS)
#define LEAST_GRACE_NS (100 * NS_PER_MS)
#define LOOK_AGAIN_NS (25 * NS_PER_MS)
#define LAST_OUTPUT_MAX 16384
#define FAMILY_MAX 32768 /* at one look; any more are found once these have gone */

/* The process's own state at start, so there is just one of it. */
static struct {
	sigset_t blocked, ignored;
	struct rlimit files, locked;
} origin;

/* The command and its descendants, parents first. A signal handler may have to list them, so nothing is allocated. */
static struct {
	pid_t at[FAMILY_MAX];
	size_t n;
	uint64_t reached; /* the sum of the ids that got the last signal, to tell whether they have changed */
} family;

static struct child *to_rescue;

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

bool child_input_is_file(void)
{
	struct stat input;

	return fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
}

static void redirect(enum child_output output, int captured)
{
	if (output == CHILD_TO_STDERR)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (output == CHILD_QUIET) {
		int null = open("/dev/null", O_RDWR | O_CLOEXEC);

		if (!child_input_is_file())
			dup2(null, STDIN_FILENO);
		dup2(null, STDOUT_FILENO);
		dup2(captured, STDERR_FILENO);
	}
	if (output != CHILD_CAPTURED)
		return;
	if (isatty(STDIN_FILENO))
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	if (isatty(STDERR_FILENO))
		dup2(captured, STDERR_FILENO);
	dup2(captured, STDOUT_FILENO);
}

/* To those of these CPUs that it has. Another process would need CAP_SYS_NICE to do that to one of root's. */
static bool confine_self(const struct cpuset *cpus)
{
	struct cpuset allowed = { 0 };

	sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
	for (size_t i = 0; i < ARRAY_SIZE(allowed.words); i++)
		allowed.words[i] &= cpus->words[i];
	return sched_setaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed) == 0;
}

/* Says whether it is ready, waits for one byte, and sends errno if the exec fails. */
static _Noreturn void run_child(int gate, const struct fork_request *request)
{
	char *const *argv = request->argv;
	char go = (char)(!request->has_cpus || confine_self(&request->cpus));
	int code = -privilege_reset_for_exec();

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

/* Making a file takes longer than a short run does, so they all have one. */
static int reuse_capture(void)
{
	static int kept = -1;

	kept = kept < 0 ? file_open_temporary() : kept;
	return kept < 0 || (lseek(kept, 0, SEEK_END) && ftruncate(kept, 0)) ? -1 : fcntl(kept, F_DUPFD_CLOEXEC, 0);
}

static void family_add_listed(int tasks, const char *tid, const pid_list *strangers)
{
	char text[1024];
	pid_t pid = 0;
	ssize_t got;

	snprintf(text, sizeof(text), "%s/children", tid);

	int fd = openat(tasks, text, O_RDONLY | O_CLOEXEC);

	while (fd >= 0 && (got = read(fd, text, sizeof(text))) > 0) {
		for (ssize_t i = 0; i < got; i++) {
			if (text[i] == ' ' && pid > 0 && family.n < FAMILY_MAX && !pid_list_has(strangers, pid))
				family.at[family.n++] = pid;
			pid = text[i] == ' ' ? 0 : pid * 10 + text[i] - '0';
		}
	}
	file_close(&fd);
}

/* Each thread has a list of its own. */
static void family_add_children(pid_t parent, const pid_list *strangers)
{
	_Alignas(struct dirent64) char entries[2048];
	char path[32];
	ssize_t got;

	snprintf(path, sizeof(path), "/proc/%d/task", parent);

	int tasks = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	while (tasks >= 0 && (got = getdents64(tasks, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < got;) {
			const struct dirent64 *entry = (const void *)(entries + at);

			if (entry->d_name[0] != '.')
				family_add_listed(tasks, entry->d_name, strangers);
			at += entry->d_reclen;
		}
	}
	file_close(&tasks);
}

/* The ids in another PID namespace's /proc would be those of strangers here. */
static bool proc_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

/* Lists our own children: the command, and the orphans that came to us. While any descendant lives, there is one. */
static size_t family_list_heads(const struct child *child)
{
	family.n = 0;
	if (proc_is_ours())
		family_add_children(getpid(), &child->strangers);
	if (!family.n && child->pid && !child->ended)
		family.at[family.n++] = child->pid;
	return family.n;
}

/* Parents get it first, or a script would see its step fail and start the next. False if any is beyond us. */
static bool family_signal(const struct child *child, int number)
{
	bool permitted = true;

	family_list_heads(child);
	for (size_t i = 0; i < family.n && proc_is_ours(); i++)
		family_add_children(family.at[i], &child->strangers);
	family.reached = 0;
	for (size_t i = 0; i < family.n; i++) {
		if (kill(family.at[i], number) == 0)
			family.reached += (uint64_t)family.at[i];
		else
			permitted &= errno != EPERM;
	}
	return permitted;
}

static void rescue(void)
{
	child_stop(to_rescue);
	if (to_rescue->fate[0])
		quit_say(to_rescue->fate);
}

static void prepare_to_adopt(struct child *child)
{
	bool has_children = waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;

	for (size_t i = 0, n = has_children ? family_list_heads(child) : 0; i < n; i++)
		*vec_push(&child->strangers) = family.at[i];
	/* A daemon whose parent has exited could not be told from a stranger, unless it comes to us. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	/* Left ignored, it would reap the command behind our back. */
	signal(SIGCHLD, SIG_DFL);
	to_rescue = child;
	quit_set_rescue(RESCUE_COMMAND, rescue);
}

static void run_forked(const struct fork_request *request, const int fds[FORKER_DESCRIPTORS])
{
	redirect((enum child_output)request->output, fds[1]);
	run_child(fds[0], request);
}

int child_prepare_for_many(struct error *error)
{
	int status = forker_start(run_forked);

	return status ? error_set(error, EIO, "cannot start the command: %s", strerror(-status)) : 0;
}

int child_fork(struct child *child, char *const *argv, enum child_output output, const struct cpuset *cpus,
               struct error *error)
{
	int gate[2];
	char ready, *name = text_printable(argv[0], strlen(argv[0]));

	*child = (struct child){ .gate = -1, .captured = -1 };
	snprintf(child->name, sizeof(child->name), "%s", name);
	free(name);
	if ((output >= CHILD_CAPTURED &&
	     (child->captured = output == CHILD_QUIET ? reuse_capture() : file_open_temporary()) < 0) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return error_set(error, EIO, "cannot start '%s': %s", argv[0], strerror(errno));
	prepare_to_adopt(child);

	struct fork_request request = { argv, (int)output, .has_cpus = cpus != NULL };

	if (cpus)
		request.cpus = *cpus;

	int fds[FORKER_DESCRIPTORS] = { gate[1], child->captured >= 0 ? child->captured : gate[1] };
	pid_t pid = forker_runs() ? forker_fork(&request, fds) : fork_blocked();

	if (pid == 0) {
		close(gate[0]);
		run_forked(&request, fds);
	}
	close(gate[1]);
	child->gate = gate[0];
	child->pid = MAX(pid, 0);
	if (pid < 0 || read(child->gate, &ready, 1) != 1)
		return error_set(error, EIO, "cannot start '%s': %s", argv[0], strerror(errno));
	return ready ? 0 : error_set(error, ENODEV, "the command may run on none of the CPUs asked for");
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
	child->settled = reap(child, WNOHANG);
	return child->ended;
}

void child_reap_orphans(struct child *child)
{
	while (child->pid) {
		siginfo_t exit = { 0 };

		if (waitid(P_ALL, 0, &exit, WEXITED | WNOHANG | WNOWAIT) || !exit.si_pid ||
		    (exit.si_pid == child->pid && !child->ended))
			return;
		waitpid(exit.si_pid, NULL, WNOHANG);
		/* Its id may go to a descendant next. */
		vec_each(stranger, &child->strangers)
			if (*stranger == exit.si_pid)
				*stranger = 0;
	}
}

static bool family_is_gone(struct child *child)
{
	reap(child, WNOHANG);
	child_reap_orphans(child);
	return !family_list_heads(child);
}

bool child_left_processes(struct child *child)
{
	return child->ended && !family_is_gone(child);
}

/* A signal to quit may come during the wait, and shortens it. */
static bool has_time_left(uint64_t start)
{
	uint64_t now = clock_now(), quit_at = quit_requested_at();

	return now < start + GRACE_NS && (!quit_at || now < MAX(quit_at + HURRIED_GRACE_NS, start + LEAST_GRACE_NS));
}

/* The last of the family to exit is our own child by then. */
static void await_exit(void)
{
	sigset_t exits;

	sigemptyset(&exits);
	sigaddset(&exits, SIGCHLD);
	sigtimedwait(&exits, NULL, &(struct timespec){ .tv_nsec = LOOK_AGAIN_NS });
}

static void send_term(struct child *child)
{
	child->stopping_at = clock_now();
	family_signal(child, SIGTERM);
	if (child->ended)
		snprintf(child->fate, sizeof(child->fate), "'%s' left processes running, which have been stopped",
		         child->name);
	else
		snprintf(child->fate, sizeof(child->fate), "'%s' was still running, and has been stopped%s",
		         child->name, family.n > 1 ? " with the processes that it started" : "");
	family_signal(child, SIGCONT);
}

/*
 * Again and again, since they may fork meanwhile, until nothing changes. Then there is only the wait for those that
 * have much memory to free, which may be cut short. False if any is beyond us.
 */
static bool kill_family(struct child *child)
{
	for (uint64_t start = clock_now(), before = 0; !family_is_gone(child); await_exit()) {
		bool permitted = family_signal(child, SIGKILL);

		if ((family.reached == before && !(permitted && has_time_left(start))) ||
		    clock_now() > start + GRACE_NS)
			return permitted;
		before = family.reached;
	}
	return true;
}

static void stop_family(struct child *child)
{
	if (!child->stopping_at)
		send_term(child);
	while (!family_is_gone(child) && has_time_left(child->stopping_at))
		await_exit();
	if (!kill_family(child))
		snprintf(child->fate, sizeof(child->fate),
		         "'%s' could not be stopped in full: what runs as another user is still running", child->name);
}

/* Ctrl-C reaches the command too, which may die of it before we get to it. */
static bool ended_by_itself(struct child *child)
{
	return reap(child, WNOHANG) && !child->stopping_at && !(quit_requested_at() && child->status > 128);
}

void child_stop(struct child *child)
{
	if (!child->pid || child->settled || ended_by_itself(child))
		return;
	file_close(&child->gate);
	if (!child->released) {
		kill(child->pid, SIGKILL);
		reap(child, 0);
	} else if (!family_is_gone(child)) {
		stop_family(child);
	}
	if (!child->ended)
		child->status = 128 + SIGKILL;
	child->ended = child->settled = true;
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

char *child_last_output(const struct child *child)
{
	char *text = mem_alloc(LAST_OUTPUT_MAX + 1, 1);
	struct stat file;
	ssize_t got = child->pid && fstat(child->captured, &file) == 0
	                      ? pread(child->captured, text, LAST_OUTPUT_MAX, MAX(file.st_size - LAST_OUTPUT_MAX, 0))
	                      : 0;

	for (ssize_t i = 0; i < got; i++)
		text[i] = (char)(text[i] ?: '?');
	return text;
}

void child_close(struct child *child)
{
	if (child->pid)
		file_close(&child->captured);
	quit_set_rescue(RESCUE_COMMAND, NULL);
	vec_free(&child->strangers);
}
