#include "machine/syscalls.h"

#include "base/file.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>

#define FUTEX_WAIT_NUMBER 455 /* on every architecture, and missing from headers before Linux 6.7 */

static const char *const waits_of[] = {
	[WAIT_DISK] = " fsync fdatasync sync syncfs msync sync_file_range io_getevents io_pgetevents ",
	[WAIT_FUTEX] = " futex futex_waitv futex_wait flock fcntl semop semtimedop ",
	[WAIT_INPUT] = (" poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 read readv preadv2 write "
	                "writev pwritev2 accept accept4 connect recvfrom recvmsg recvmmsg sendto sendmsg sendmmsg "
	                "sendfile splice tee vmsplice msgrcv msgsnd mq_timedreceive mq_timedsend "),
	[WAIT_SLEEP] =
		" nanosleep clock_nanosleep pause rt_sigsuspend rt_sigtimedwait wait4 waitid vfork clone clone3 ",
	/* It goes on with a sleep, a poll or a futex wait that a stop has broken off. */
	[WAIT_UNSURE] = " restart_syscall ",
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

const uint8_t *syscall_reasons(void)
{
	static uint8_t reasons[SYSCALLS_MAX];
	static bool is_filled;

	for (int number = 0; number < SYSCALLS_MAX && !is_filled; number++) {
		char word[2 * SYSCALL_NAME_SIZE];

		snprintf(word, sizeof(word), " %s ", known_name(number) ?: "");
		for (size_t reason = WAIT_DISK; reason < ARRAY_SIZE(waits_of); reason++)
			if (strstr(waits_of[reason], word))
				reasons[number] = (uint8_t)reason;
	}
	is_filled = true;
	return reasons;
}

/* Only a stack below 4 GB is worth a look at the program. */
static bool is_compat(pid_t pid, pid_t tid, uint64_t stack)
{
	char header[EI_CLASS + 3];

	return sizeof(long) > 4 && stack <= UINT32_MAX &&
	       (file_read(AT_FDCWD, header, sizeof(header), "/proc/%d/task/%d/exe", pid, tid) <= EI_CLASS ||
	        header[EI_CLASS] != ELFCLASS64);
}

/* The file has the number, any arguments, the stack pointer and the instruction pointer; or "running". */
static int read_syscall(pid_t pid, pid_t tid)
{
	char text[256], *end;

	file_read(AT_FDCWD, text, sizeof(text), "/proc/%d/task/%d/syscall", pid, tid);

	long number = strtol(text, &end, 10);
	char *last = strrchr(text, ' ');

	if (end == text || !last)
		return SYSCALL_UNKNOWN;
	if (number < 0)
		return SYSCALL_NONE;
	*last = '\0';

	uint64_t stack = strtoull(strrchr(text, ' ') ?: "", NULL, 16);

	return (int)(number % SYSCALL_COMPAT) + (is_compat(pid, tid, stack) ? SYSCALL_COMPAT : 0);
}

struct thread_wait syscall_thread_wait(pid_t pid, pid_t tid, const struct proc_stat *stat)
{
	bool uninterruptible = stat->state == 'D';

	if (stat->state == 'R')
		return (struct thread_wait){ WAIT_RUNQUEUE, SYSCALL_NONE };
	if (stat->state == 'T' || stat->state == 't')
		return (struct thread_wait){ WAIT_SLEEP, SYSCALL_NONE };
	if (stat->is_kernel)
		return (struct thread_wait){ uninterruptible ? WAIT_UNSURE : WAIT_OTHER, SYSCALL_NONE };

	int number = read_syscall(pid, tid);

	if (number == SYSCALL_NONE)
		return (struct thread_wait){ wait_outside_syscalls(uninterruptible), number };
	if (number == SYSCALL_UNKNOWN || number >= SYSCALLS_MAX)
		return (struct thread_wait){ WAIT_UNSURE, number };

	enum wait_state state = wait_in_syscall(syscall_reasons()[number], uninterruptible);

	/* Any call may be waiting for the disk, which /proc does not tell from waiting for a lock. */
	return (struct thread_wait){ uninterruptible && state == WAIT_OTHER ? WAIT_UNSURE : state, number };
}
