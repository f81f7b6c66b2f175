/* turnover: short-lived processes and threads without end, a few at a time. For the soak. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define AT_ONCE 8
#define PAGE 4096

/* From no time at all to a few intervals of the soak, so that some are seen and some are missed. */
static void *live(void *argument)
{
	unsigned number = *(unsigned *)argument;
	char name[16], *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	snprintf(name, sizeof(name), "t-%x", number);
	prctl(PR_SET_NAME, name);
	if (page != MAP_FAILED) {
		*page = 1;
		munmap(page, PAGE);
	}
	usleep(number % 97 == 0 ? 120000 : number % 4 * 1000);
	return NULL;
}

static void *turn_threads_over(void *unused)
{
	for (unsigned number = 0;; number++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, live, &number) == 0)
			pthread_join(thread, NULL);
	}
	return unused;
}

int main(void)
{
	for (int i = 0; i < AT_ONCE; i++)
		pthread_create(&(pthread_t){ 0 }, NULL, turn_threads_over, NULL);
	for (unsigned number = 0;; number++) {
		if (number >= AT_ONCE)
			wait(NULL);
		if (fork() == 0) {
			live(&number);
			_exit(0);
		}
	}
}
