/*
 * floor PID INTERVALS: the least that counting each of a process's threads can cost, for tests/bench/counting.py.
 * It opens the benchmark's group on every thread, reads each once a second, closes them, and does nothing else.
 * task-clock is the group's running time, so like grouptop it opens only the other three.
 */
#include <dirent.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define THREADS_MAX 4096
#define MEMBERS 3

static void open_group(int fds[MEMBERS], pid_t tid)
{
	static const uint64_t configs[MEMBERS] = { PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_CONTEXT_SWITCHES,
		                                   PERF_COUNT_SW_CPU_MIGRATIONS };

	for (int i = 0; i < MEMBERS; i++) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = PERF_TYPE_SOFTWARE,
			.config = configs[i],
			.disabled = i == 0,
			.read_format =
				PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		};

		fds[i] = (int)syscall(SYS_perf_event_open, &attr, tid, -1, i ? fds[0] : -1, 0);
		if (fds[i] < 0)
			err(1, "perf_event_open");
	}
	ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0);
}

int main(int argc, char **argv)
{
	static int fds[THREADS_MAX][MEMBERS];
	uint64_t reading[3 + MEMBERS];
	struct rlimit limit;
	char path[64];
	int n = 0;

	if (argc != 3)
		errx(2, "usage: floor PID INTERVALS");
	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	snprintf(path, sizeof(path), "/proc/%s/task", argv[1]);

	DIR *threads = opendir(path);

	if (!threads)
		err(1, "%s", path);
	for (const struct dirent *entry; (entry = readdir(threads));) {
		if (n == THREADS_MAX)
			errx(1, "too many threads");
		if (entry->d_name[0] != '.')
			open_group(fds[n++], atoi(entry->d_name));
	}
	closedir(threads);
	for (int left = atoi(argv[2]); left > 0; left--) {
		sleep(1);
		for (int i = 0; i < n; i++)
			if (read(fds[i][0], reading, sizeof(reading)) != sizeof(reading))
				err(1, "read");
	}
	while (n--)
		for (int i = MEMBERS; i--;)
			close(fds[n][i]);
	return 0;
}
