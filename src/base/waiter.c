#include "base/waiter.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static const struct {
	int number;
	enum wake wake;
} meanings[] = {
	{ SIGINT, WAKE_QUIT },   { SIGTERM, WAKE_QUIT },    { SIGHUP, WAKE_QUIT },  { SIGQUIT, WAKE_QUIT },
	{ SIGCHLD, WAKE_CHILD }, { SIGWINCH, WAKE_RESIZE }, { SIGTSTP, WAKE_STOP }, { SIGCONT, WAKE_RESUME },
};

int waiter_open(struct waiter *waiter, struct error *error)
{
	struct sigaction action;
	sigset_t taken;

	sigemptyset(&taken);
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		int number = meanings[i].number;
		/* A shell ignores SIGINT in every background job, and scripts still send it to end a measurement. */
		bool always = number == SIGINT || number == SIGCHLD;

		if (always || (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
			sigaddset(&taken, number);
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &taken, NULL);
	*waiter = (struct waiter){ .signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK) };
	return waiter->signals < 0 ? error_set(error, EIO, "cannot wait for signals: %s", strerror(errno)) : 0;
}

static unsigned take_signals(struct waiter *waiter)
{
	struct signalfd_siginfo info;
	unsigned wake = 0;

	while (read(waiter->signals, &info, sizeof(info)) == sizeof(info)) {
		for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
			if (meanings[i].number != (int)info.ssi_signo)
				continue;
			wake |= meanings[i].wake;
			if (meanings[i].wake == WAKE_QUIT)
				waiter->quit_signal = meanings[i].number;
		}
	}
	return wake;
}

unsigned waiter_wait(struct waiter *waiter, uint64_t deadline_ns, int keyboard, const int *data, size_t n_data)
{
	enum {
		SIGNALS,
		KEYBOARD,
		DATA
	};
	struct pollfd *fds = mem_alloc(DATA + n_data, sizeof(*fds));
	uint64_t left = since(deadline_ns, clock_now());
	struct timespec timeout = { (time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND) };
	unsigned wake = 0;

	for (size_t i = 0; i < DATA + n_data; i++)
		fds[i] = (struct pollfd){ i == SIGNALS    ? waiter->signals
			                  : i == KEYBOARD ? keyboard
			                                  : data[i - DATA],
			                  POLLIN, 0 };
	ppoll(fds, DATA + n_data, deadline_ns == WAIT_FOREVER ? NULL : &timeout, NULL);
	if (fds[SIGNALS].revents)
		wake |= take_signals(waiter);
	if (fds[KEYBOARD].revents & (POLLHUP | POLLERR | POLLNVAL)) {
		wake |= WAKE_QUIT;
		waiter->quit_signal = SIGHUP;
	} else if (fds[KEYBOARD].revents) {
		wake |= WAKE_INPUT;
	}
	for (size_t i = 0; i < n_data; i++)
		wake |= fds[DATA + i].revents ? WAKE_DATA : 0;
	free(fds);
	return wake | (clock_now() >= deadline_ns ? WAKE_TIME : 0);
}

void waiter_suspend(void)
{
	struct sigaction before;
	sigset_t stop, blocked;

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
