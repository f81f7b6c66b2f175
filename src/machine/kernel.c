#include "machine/kernel.h"

#include <string.h>
#include <sys/utsname.h>

bool kernel_is_at_least(const char *release)
{
	struct utsname system;

	uname(&system);
	return strverscmp(system.release, release) >= 0;
}
