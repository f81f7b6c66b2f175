/*
 * mutex SECONDS: in each 100 ms the thread "waiter" waits 70 ms for one mutex, in waits_for_lock, spins for 5 and
 * sleeps for the rest. The main thread holds that mutex. The thread "stuck" waits for another from start to end, in
 * never_wakes. It prints a line once they are all there, and at the end the waiter's own measure of its wait, in
 * nanoseconds.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define OWN_FRAME __attribute__((noinline))
#define MS INT64_C(1000000)
#define KEEP_FRAME __asm__ volatile("") /* after a call, so that it is no jump */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held;
static _Atomic int is_over;
static int64_t waited;

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static void sleep_until(int64_t ns)
{
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){ ns / (1000 * MS), ns % (1000 * MS) }, NULL);
}

static OWN_FRAME void waits_for_lock(void)
{
	int64_t start = now();

	pthread_mutex_lock(&lock); /* the line that waits */
	pthread_mutex_unlock(&lock);
	waited += now() - start;
}

static void *waiter(void *unused)
{
	while (sem_wait(&is_held) == 0 && !is_over) {
		waits_for_lock();
		for (int64_t end = now() + 5 * MS; now() < end;)
			continue;
	}
	return unused;
}

static OWN_FRAME void never_wakes(void)
{
	pthread_mutex_lock(&other);
	KEEP_FRAME;
}

static void *stuck(void *unused)
{
	never_wakes();
	return unused;
}

int main(int argc, char **argv)
{
	int64_t at = now(), end = at + (int64_t)((argc > 1 ? atof(argv[1]) : 1) * 1000) * MS;
	pthread_t waiting, stopped;

	sem_init(&is_held, 0, 0);
	pthread_mutex_lock(&other);
	pthread_create(&stopped, NULL, stuck, NULL);
	pthread_setname_np(stopped, "stuck");
	pthread_create(&waiting, NULL, waiter, NULL);
	pthread_setname_np(waiting, "waiter");
	puts("started");
	fflush(stdout);
	for (; at < end; at += 100 * MS) {
		pthread_mutex_lock(&lock);
		sem_post(&is_held);
		sleep_until(at + 70 * MS);
		pthread_mutex_unlock(&lock);
		sleep_until(at + 100 * MS);
	}
	is_over = 1;
	sem_post(&is_held);
	pthread_join(waiting, NULL);
	printf("%lld\n", (long long)waited);
	return 0;
}
