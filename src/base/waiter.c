#include "base/waiter.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/quit.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

static const struct {
	int number;
	enum wake wake;
} meanings[] = {
	{ SIGCHLD, WAKE_CHILD },
	{ SIGWINCH, WAKE_RESIZE },
	{ SIGTSTP, WAKE_STOP },
	{ SIGCONT, WAKE_RESUME },
};

int waiter_open(struct waiter *waiter, struct error *error)
{
	struct sigaction action;
	sigset_t taken;

	sigemptyset(&taken);
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		int number = meanings[i].number;

		if (number == SIGCHLD || (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
			sigaddset(&taken, number);
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &taken, NULL);
	waiter->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (waiter->signals < 0 || (waiter->quits = quit_catch()) < 0)
		return error_set(error, EIO, "cannot wait for signals: %s", strerror(errno));
	return 0;
}

static unsigned take_signals(struct waiter *waiter)
{
	struct signalfd_siginfo info;
	unsigned wake = 0;

	while (read(waiter->signals, &info, sizeof(info)) == sizeof(info))
		for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
			if (meanings[i].number == (int)info.ssi_signo)
				wake |= meanings[i].wake;
	return wake;
}

unsigned waiter_wait(struct waiter *waiter, uint64_t deadline_ns, int keyboard, const int *data, size_t n_data)
{
	enum {
		SIGNALS,
		QUITS,
		KEYBOARD,
		DATA
	};
	struct pollfd *fds = mem_alloc(DATA + n_data, sizeof(*fds));
	uint64_t left = since(deadline_ns, clock_now());
	struct timespec timeout = { (time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND) };
	unsigned wake = 0;
	eventfd_t quits;

	fds[SIGNALS] = (struct pollfd){ waiter->signals, POLLIN, 0 };
	fds[QUITS] = (struct pollfd){ waiter->quits, POLLIN, 0 };
	fds[KEYBOARD] = (struct pollfd){ keyboard, POLLIN, 0 };
	for (size_t i = 0; i < n_data; i++)
		fds[DATA + i] = (struct pollfd){ data[i], POLLIN, 0 };
	ppoll(fds, DATA + n_data, deadline_ns == WAIT_FOREVER ? NULL : &timeout, NULL);
	if (fds[SIGNALS].revents)
		wake |= take_signals(waiter);
	if (fds[KEYBOARD].revents & (POLLHUP | POLLERR | POLLNVAL))
		quit_request(SIGHUP);
	else if (fds[KEYBOARD].revents)
		wake |= WAKE_INPUT;
	/* A handler that interrupts the poll leaves no revents. */
	if (quit_requested_at() && eventfd_read(waiter->quits, &quits) == 0)
		wake |= WAKE_QUIT;
	for (size_t i = 0; i < n_data; i++)
		wake |= fds[DATA + i].revents ? WAKE_DATA : 0;
	free(fds);
	return wake | (clock_now() >= deadline_ns ? WAKE_TIME : 0);
}

void waiter_suspend(void)
{
	struct sigaction before;
	sigset_t stop, blocked;

	if (quit_requested_at())
		return;
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &before);
	raise(SIGTSTP);
	sigprocmask(SIG_UNBLOCK, &stop, &blocked);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	sigaction(SIGTSTP, &before, NULL);
}

void waiter_close(struct waiter *waiter)
{
	file_close(&waiter->signals);
}
