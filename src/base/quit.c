#include "base/quit.h"

#include "base/clock.h"
#include "base/mem.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

#define TICK_NS (50 * NS_PER_MS)
#define TICK_WORK_NS NS_PER_MS /* a tick with this much CPU time was spent on work, and not on waiting */
#define PATIENCE_NS (700 * NS_PER_MS)
#define RESCUE_TICK_NS (10 * NS_PER_MS)

static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

struct progress {
	uint64_t at, cpu_ns;
	long sleeps;
};

/* Signals belong to the process, and so does this. */
static struct {
	int wake;
	volatile sig_atomic_t number, status;
	_Atomic uint64_t requested_at;
	struct progress last;
	uint64_t blocked_ns;
	void (*volatile rescues[RESCUE_COUNT])(void);
} state = { .wake = -1, .status = -1 };

static void handle(int number, void (*handler)(int), int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };

	sigfillset(&action.sa_mask);
	sigaction(number, &action, NULL);
}

static void unblock(int number)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, number);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
}

static void start_ticks(void (*handler)(int), int flags, uint64_t every_ns)
{
	struct timeval every = { .tv_usec = (suseconds_t)(every_ns / NS_PER_US) };

	handle(SIGALRM, handler, flags);
	setitimer(ITIMER_REAL, &(struct itimerval){ every, every }, NULL);
}

static struct progress progress_now(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_SELF, &usage);
	return (struct progress){ clock_now(), clock_read(CLOCK_PROCESS_CPUTIME_ID), usage.ru_nvcsw };
}

static void interrupt(int number)
{
	(void)number;
}

/*
 * An exit takes as long as closing does: tens of milliseconds for each tracepoint. Only the last holder of a descriptor
 * waits for that, so a copy of the process holds them until we are gone. fork() would take locks.
 */
static void leave_closing_to_a_copy(void)
{
	int alive[2];
	char nothing;

	if (pipe(alive) || syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) != 0)
		return;
	close(alive[1]);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	(void)!read(alive[0], &nothing, 1);
	syscall(SYS_exit, 0);
}

static _Noreturn void give_up(void)
{
	if (state.status >= 0) {
		leave_closing_to_a_copy();
		_exit(state.status);
	}
	start_ticks(interrupt, 0, RESCUE_TICK_NS);
	unblock(SIGALRM);
	for (int i = 0; i < RESCUE_COUNT; i++)
		if (state.rescues[i])
			state.rescues[i]();
	quit_say("still waiting after the signal, so the output is cut short");
	leave_closing_to_a_copy();
	handle(state.number, SIG_DFL, 0);
	unblock(state.number);
	raise(state.number);
	/* The first process of a PID namespace does not die of it. */
	_exit(128 + state.number);
}

/* A process that works uses CPU time, and one that waits for a CPU does not sleep. Neither is blocked. */
static void on_tick(int number)
{
	int saved = errno;
	struct progress now = progress_now();

	(void)number;
	/* A tick that is very late tells of a busy machine or a stopped process, more than of what we wait for. */
	if (now.sleeps > state.last.sleeps && now.cpu_ns - state.last.cpu_ns < TICK_WORK_NS)
		state.blocked_ns += MIN(now.at - state.last.at, 2 * TICK_NS);
	state.last = now;
	/* Once all is written, no work is worth waiting for either. */
	if ((state.status < 0 ? state.blocked_ns : now.at - state.requested_at) > PATIENCE_NS - TICK_NS / 2)
		give_up();
	errno = saved;
}

void quit_request(int number)
{
	int saved = errno;

	if (!state.number) {
		state.number = number;
		state.last = progress_now();
		state.requested_at = state.last.at;
		/* In the background, a touch of the terminal would stop the process again. */
		handle(SIGTTOU, SIG_IGN, 0);
		handle(SIGTTIN, SIG_IGN, 0);
		start_ticks(on_tick, SA_RESTART, TICK_NS);
	}
	eventfd_write(state.wake, 1);
	errno = saved;
}

int quit_catch(void)
{
	struct sigaction before;

	if (state.wake < 0 && (state.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
		return -1;
	unblock(SIGALRM);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		/* A shell ignores SIGINT in every background job, and scripts still send it to end a measurement. */
		if (caught[i] != SIGINT && sigaction(caught[i], NULL, &before) == 0 && before.sa_handler == SIG_IGN)
			continue;
		handle(caught[i], quit_request, SA_RESTART);
		unblock(caught[i]);
	}
	return state.wake;
}

uint64_t quit_requested_at(void)
{
	return state.requested_at;
}

int quit_signal(void)
{
	return state.number;
}

void quit_set_rescue(enum rescue which, void (*rescue)(void))
{
	state.rescues[which] = rescue;
}

void quit_say(const char *text)
{
	static char prefix[] = "grouptop: ", end[] = "\n";
	struct iovec parts[] = { { prefix, strlen(prefix) }, { (char *)text, strlen(text) }, { end, 1 } };

	(void)!writev(STDERR_FILENO, parts, ARRAY_SIZE(parts));
}

int quit_settle(int status)
{
	return state.status = status;
}
