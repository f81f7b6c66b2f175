#include "machine/syscalls.h"

#include <stdio.h>

#define FUTEX_WAIT_NUMBER 455 /* on every architecture, and missing from headers before Linux 6.7 */

static const char *const calls_of[] = {
	[CALL_SYNC] = " fsync fdatasync sync syncfs msync sync_file_range ",
	[CALL_LOCK] = " futex futex_waitv futex_wait flock fcntl semop semtimedop ",
	[CALL_INPUT] = (" epoll_wait epoll_pwait epoll_pwait2 accept accept4 connect recvfrom recvmsg recvmmsg sendto "
	                "sendmsg sendmmsg sendfile splice tee vmsplice msgrcv msgsnd mq_timedreceive mq_timedsend "),
	[CALL_SLEEP] = " nanosleep clock_nanosleep pause rt_sigsuspend rt_sigtimedwait wait4 waitid ",
	[CALL_CLONE] = " vfork clone clone3 ",
	[CALL_UNKNOWN] = " io_getevents io_pgetevents io_uring_enter ",
	[CALL_ON_FILE] = " read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 ",
	[CALL_SELECT] = " select pselect6 ",
	[CALL_POLL] = " poll ppoll ",
	[CALL_RESTART] = " restart_syscall ",
};

static const char *const calls_on[] = {
	[TARGET_DESCRIPTOR] =
		(" read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 fsync fdatasync "
	         "sync_file_range fallocate ftruncate getdents64 ioctl accept accept4 connect recvfrom "
	         "recvmsg recvmmsg sendto sendmsg sendmmsg epoll_wait epoll_pwait epoll_pwait2 "
	         "io_uring_enter "),
	[TARGET_FILE_LOCK] = " flock fcntl ",
	[TARGET_POLL_LIST] = " poll ppoll ",
	[TARGET_FUTEX] = " futex ",
	[TARGET_AS_BEFORE] = " restart_syscall ",
};

static const char *known_name(int number)
{
	return number == FUTEX_WAIT_NUMBER            ? "futex_wait"
	       : number >= 0 && number < SYSCALLS_MAX ? syscall_names[number]
	                                              : NULL;
}

void syscall_name(char name[SYSCALL_NAME_SIZE], int number)
{
	if (known_name(number))
		snprintf(name, SYSCALL_NAME_SIZE, "%s", known_name(number));
	else
		snprintf(name, SYSCALL_NAME_SIZE, "%s_%d", number >= SYSCALL_COMPAT ? "compat" : "syscall",
		         number % SYSCALL_COMPAT);
}

/* Gives each call the place of the list that names it, from 1. */
static void classify(uint8_t *classes, const char *const *lists, size_t n_lists)
{
	for (int number = 0; number < SYSCALLS_MAX; number++) {
		char word[2 * SYSCALL_NAME_SIZE];

		snprintf(word, sizeof(word), " %s ", known_name(number) ?: "");
		for (size_t list = 1; list < n_lists; list++)
			if (strstr(lists[list], word))
				classes[number] = (uint8_t)list;
	}
}

const uint8_t *syscall_kinds(void)
{
	static uint8_t kinds[SYSCALLS_MAX];
	static bool is_filled;

	if (!is_filled)
		classify(kinds, calls_of, ARRAY_SIZE(calls_of));
	is_filled = true;
	return kinds;
}

const uint8_t *syscall_targets(void)
{
	static uint8_t targets[SYSCALLS_MAX];

	classify(targets, calls_on, ARRAY_SIZE(calls_on));
	return targets;
}
