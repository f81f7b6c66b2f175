/*
 * scenario SCRIPT
 *
 * Acts out a script of tests/model in a lab guest, one line at a time, and logs what each line did. The tasks that it
 * starts are numbered, and take their orders through shared memory. Only those that work call getppid.
 *
 *   spawn A UID CGROUP          starts process A           watch PTY NAMESPACE WORD...   starts grouptop; @A is A's id
 *   await A                     until grouptop has started A
 *   fork A B OLD FLAGS          A starts process B, with the id that task OLD had if that is not -1
 *   thread A B OLD              the same for a thread      daemon A B    A starts B through a parent that exits
 *   work A CPU CALLS MS         straddle A CPU CALLS MS FILE   two of those, and A is moved to FILE while it spins
 *   meanwhile A CPU CALLS MS    the same as work, but the script goes on     gather N     until N of those are done
 *   block A WAY MS              as block.h has them
 *   exec A     leave A (the thread)     exit A (the process)     reap PARENT A (-1: whoever adopted it)
 *   move A FILE BY_ITSELF       write FILE TEXT      mkdir PATH      rmdir PATH
 *   signal NUMBER     keys TEXT     sleep MS     finish
 *
 * A line of the log is: the script's line, pid, tid, CPU, when it began and ended, calls, and the task's CPU time.
 */
#include "block.h"
#include "burn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TASKS_MAX 64
#define WORDS_MAX 48
#define RECORDS_MAX 32
#define SHARED "/tmp/scenario.shared"
#define MS 1000000L

struct record {
	long line, pid, tid, cpu, began, ended, calls, cpu_ns;
};

struct task {
	sem_t go;
	pid_t pid, tid; /* as the director knows them, whatever its own namespace */
	char order[1024];
	long line; /* of the script, which gave that order */
};

static struct {
	sem_t done;
	volatile int has_moved;
	struct record records[RECORDS_MAX];
	_Atomic int n_records;
	struct task tasks[TASKS_MAX];
} * shared;

static long script_line;
static pid_t watcher;
static int terminal = -1;

static _Noreturn void fail(const char *what)
{
	perror(what);
	_exit(1);
}

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static int split(char *line, char **words)
{
	char *rest;
	int n = 0;

	for (char *word = strtok_r(line, " \n", &rest); word && n < WORDS_MAX - 1; word = strtok_r(NULL, " \n", &rest))
		words[n++] = word;
	for (int i = n; i < WORDS_MAX; i++)
		words[i] = NULL;
	return n;
}

static long number(const char *text)
{
	return text ? strtol(text, NULL, 10) : -1;
}

static struct task *task_of(const char *text)
{
	return &shared->tasks[(unsigned long)number(text) % TASKS_MAX];
}

static bool is(char *const *words, const char *verb)
{
	return words[0] && strcmp(words[0], verb) == 0;
}

static void put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		fail(path);
	close(fd);
}

static void put_number(const char *path, long value)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", value);
	put(path, text);
}

static void share(int flags)
{
	int fd = open(SHARED, O_RDWR | O_CLOEXEC | flags, 0666);

	if (fd < 0 || ftruncate(fd, sizeof(*shared)) ||
	    (shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) == MAP_FAILED)
		fail(SHARED);
	close(fd);
}

static struct record *begin(const struct task *self)
{
	struct record *record = &shared->records[shared->n_records++];

	*record = (struct record){ self->line,          self->pid, self->tid, sched_getcpu(),
		                   now(CLOCK_REALTIME), 0,         0,         now(CLOCK_THREAD_CPUTIME_ID) };
	return record;
}

static void end(struct record *record)
{
	record->cpu_ns = now(CLOCK_THREAD_CPUTIME_ID) - record->cpu_ns;
	record->ended = now(CLOCK_REALTIME);
}

static void call(const struct task *self, long calls)
{
	struct record *record = begin(self);

	for (record->calls = 0; record->calls < calls; record->calls++)
		syscall(SYS_getppid);
	end(record);
}

static void spin(const struct task *self, long ms, bool until_moved)
{
	struct record *record = begin(self);

	if (until_moved)
		sem_post(&shared->done);
	while (now(CLOCK_THREAD_CPUTIME_ID) - record->cpu_ns < ms * MS || (until_moved && !shared->has_moved))
		burn(30000);
	end(record);
}

static void work(const struct task *self, char **words)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(number(words[2]), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		fail("affinity");
	call(self, number(words[3]));
	spin(self, number(words[4]), is(words, "straddle"));
	if (is(words, "straddle"))
		call(self, number(words[3]));
}

static void be_blocked(const struct task *self, char **words)
{
	struct record *record = begin(self);

	if (!words[2] || !block(words[2], number(words[3])))
		fail("block");
	end(record);
}

static void *obey(void *task);

static void start_task(char **words)
{
	struct task *born = task_of(words[2]);
	pthread_t thread;

	if (number(words[3]) >= 0)
		put_number("/proc/sys/kernel/ns_last_pid", task_of(words[3])->tid - 1);
	if (is(words, "thread")) {
		errno = pthread_create(&thread, NULL, obey, born);
		if (errno)
			fail("pthread_create");
		pthread_detach(thread);
	} else if (is(words, "fork")) {
		if ((number(words[4]) > 0 ? syscall(SYS_clone, number(words[4]) | SIGCHLD, 0, 0, 0, 0) : fork()) == 0)
			obey(born);
	} else {
		pid_t parent = fork();

		if (parent == 0 && (setsid() < 0 || fork()))
			_exit(0);
		if (parent == 0)
			obey(born);
		waitpid(parent, NULL, 0);
	}
}

static void carry_out(struct task *self, char **words)
{
	if (is(words, "work") || is(words, "meanwhile") || is(words, "straddle"))
		work(self, words);
	else if (is(words, "block"))
		be_blocked(self, words);
	else if (is(words, "exec") && execl("/lab/workloads/scenario", "scenario", "obey", words[1], NULL))
		fail("exec");
	else if (is(words, "leave"))
		syscall(SYS_exit, 0);
	else if (is(words, "exit"))
		_exit(0);
	else if (is(words, "reap"))
		waitpid(task_of(words[2])->pid, NULL, 0);
	else if (is(words, "move"))
		put(words[2], "0");
	else
		start_task(words);
}

static void *obey(void *task)
{
	struct task *self = task;
	char text[64] = "", *words[WORDS_MAX], *rest;

	if (readlink("/proc/thread-self", text, sizeof(text) - 1) < 0)
		fail("/proc/thread-self");
	self->pid = (pid_t)strtol(text, &rest, 10);
	self->tid = (pid_t)number(rest + strlen("/task/"));
	snprintf(text, sizeof(text), "task-%d", (int)(self - shared->tasks));
	prctl(PR_SET_NAME, text);
	for (;;) {
		sem_post(&shared->done);
		while (sem_wait(&self->go))
			continue;
		split(self->order, words);
		carry_out(self, words);
	}
}

/* Whether the first line of a file of this task holds the text; or, with NULL, whether there is no such file. */
static bool proc_has(pid_t pid, pid_t tid, const char *file, const char *text)
{
	char line[512] = "";

	snprintf(line, sizeof(line), "/proc/%d/task/%d/%s", pid, tid, file);

	FILE *in = fopen(line, "re");
	bool readable = in && fgets(line, sizeof(line), in);

	if (in)
		fclose(in);
	return text ? readable && strstr(line, text) : !readable;
}

static bool has_ended(pid_t pid, pid_t tid)
{
	return proc_has(pid, tid, "stat", ") Z ") || proc_has(pid, tid, "stat", NULL);
}

/* The screen's output is thrown away, or it would block. */
static void pause_for(long ms)
{
	char output[4096];

	for (long until = now(CLOCK_MONOTONIC) + ms * MS; now(CLOCK_MONOTONIC) < until;)
		if (poll(&(struct pollfd){ .fd = terminal, .events = POLLIN }, 1,
		         (int)((until - now(CLOCK_MONOTONIC)) / MS) + 1) > 0 &&
		    read(terminal, output, sizeof(output)) <= 0)
			usleep(1000);
}

/* In this slow machine a recorded profile can take more than its interval, and then the watcher never rests. */
static void await_watcher(void)
{
	const int step_ms = 10, most_ms = 5000;
	char polling[16];

	snprintf(polling, sizeof(polling), "%d 0x", SYS_ppoll);
	for (int ms = 0; ms < most_ms; ms += step_ms) {
		pause_for(step_ms);
		if (proc_has(watcher, watcher, "syscall", polling) || has_ended(watcher, watcher) ||
		    proc_has(watcher, watcher, "stat", ") T "))
			return;
	}
}

static void enter_namespace(const char *kind)
{
	if (strcmp(kind, "none") == 0)
		return;
	put("/sys/fs/cgroup/watcher/cgroup.procs", "0");
	if (strcmp(kind, "cgroup") == 0 && unshare(CLONE_NEWCGROUP))
		fail("unshare");
	if (strcmp(kind, "mount") == 0 && (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	                                   mount("/sys/fs/cgroup/top", "/sys/fs/cgroup", NULL, MS_BIND, NULL)))
		fail("mount");
}

static void watch(char **words)
{
	static char ids[WORDS_MAX][16];

	if (!words[2] || !words[3])
		fail("watch");
	for (int i = 3; words[i]; i++) {
		if (words[i][0] == '@') {
			snprintf(ids[i], sizeof(ids[i]), "%d", task_of(words[i] + 1)->tid);
			words[i] = ids[i];
		}
	}
	watcher = number(words[1]) ? forkpty(&terminal, NULL, NULL, &(struct winsize){ 24, 80, 0, 0 }) : fork();
	if (watcher == 0) {
		enter_namespace(words[2]);
		execvp(words[3], words + 3);
		fail(words[3]);
	}
	await_watcher();
}

static void answer(void)
{
	while (sem_wait(&shared->done))
		continue;
}

static void order(struct task *task, const char *line, int answers)
{
	snprintf(task->order, sizeof(task->order), "%s", line);
	task->line = script_line;
	sem_post(&task->go);
	while (answers--)
		answer();
}

static void move(const struct task *task, const char *file)
{
	put_number(file, task->tid);
}

static void spawn(char **words)
{
	if (fork() == 0) {
		put(words[3], "0");
		/* Only its real user, which is what -u goes by, so that it can still move and choose ids. */
		if (setresuid((uid_t)number(words[2]), 0, 0))
			fail("setresuid");
		obey(task_of(words[1]));
	}
	answer();
}

static void direct_task(const char *line, char **words)
{
	struct task *task = task_of(words[1]);

	if (is(words, "move") && !number(words[3])) {
		move(task, words[2]);
	} else if (is(words, "reap") && number(words[1]) < 0) {
		waitpid(task_of(words[2])->pid, NULL, 0);
	} else if (is(words, "leave") || is(words, "exit")) {
		for (order(task, line, 0); !has_ended(task->pid, task->tid);)
			pause_for(1);
	} else if (is(words, "meanwhile")) {
		order(task, line, 0);
	} else if (is(words, "straddle")) {
		shared->has_moved = 0;
		order(task, line, 1);
		move(task, words[5]);
		shared->has_moved = 1;
		answer();
	} else {
		order(task, line, is(words, "fork") || is(words, "thread") || is(words, "daemon") ? 2 : 1);
	}
}

static void finish(void)
{
	int status;

	kill(watcher, SIGCONT);
	await_watcher();
	kill(watcher, SIGINT);
	while (waitpid(watcher, &status, WNOHANG) == 0)
		pause_for(5);
	printf("status %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

/* A word of the script has an underscore in its place. */
static const char *with_space(char *word)
{
	char *underscore = word ? strchr(word, '_') : NULL;

	if (underscore)
		*underscore = ' ';
	return word ?: "";
}

static void direct(const char *line, char **words)
{
	if (is(words, "spawn"))
		spawn(words);
	else if (is(words, "watch"))
		watch(words);
	else if (is(words, "await"))
		answer();
	else if (is(words, "gather"))
		for (long n = number(words[1]); n > 0; n--)
			answer();
	else if (is(words, "write"))
		put(words[1], with_space(words[2]));
	else if (is(words, "mkdir") || is(words, "rmdir"))
		while ((is(words, "mkdir") ? mkdir(words[1], 0755) : rmdir(words[1])) != 0)
			pause_for(1);
	else if (is(words, "signal"))
		kill(watcher, (int)number(words[1]));
	else if (is(words, "keys") && write(terminal, words[1], strlen(words[1])) >= 0)
		await_watcher();
	else if (is(words, "sleep"))
		pause_for(number(words[1]));
	else if (is(words, "finish"))
		finish();
	else if (!is(words, "keys"))
		direct_task(line, words);
}

/* A line in which no task worked has one of its own. */
static void log_records(long began)
{
	for (const struct record *record = shared->records; record < shared->records + shared->n_records; record++)
		printf("%ld %ld %ld %ld %ld %ld %ld %ld\n", record->line, record->pid, record->tid, record->cpu,
		       record->began, record->ended, record->calls, record->cpu_ns);
	if (!shared->n_records)
		printf("%ld 0 0 -1 %ld %ld 0 0\n", script_line, began, now(CLOCK_REALTIME));
	shared->n_records = 0;
}

int main(int argc, char **argv)
{
	char line[1024], copy[sizeof(line)], *words[WORDS_MAX];

	share(argc == 3 ? 0 : O_CREAT | O_TRUNC);
	if (argc == 3)
		obey(task_of(argv[2]));

	FILE *script = fopen(argc == 2 ? argv[1] : "", "re");
	char *lines = NULL;
	size_t size = 0;

	/* All at once, since children would share the offset. */
	if (!script || getdelim(&lines, &size, 0, script) < 0)
		fail("usage: scenario SCRIPT");
	setvbuf(stdout, NULL, _IOLBF, 0);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sem_init(&shared->done, 1, 0);
	for (int i = 0; i < TASKS_MAX; i++)
		sem_init(&shared->tasks[i].go, 1, 0);

	for (char *rest, *next = strtok_r(lines, "\n", &rest); next;
	     next = strtok_r(NULL, "\n", &rest), script_line++) {
		long began = now(CLOCK_REALTIME);

		snprintf(line, sizeof(line), "%s", next);
		memcpy(copy, line, sizeof(line));
		split(copy, words);
		direct(line, words);
		if (!is(words, "meanwhile"))
			log_records(began);
	}
	free(lines);
	return fclose(script);
}
