/* What people call the container or the pod that a cgroup is of, from the files that its runtime keeps. No daemon is
 * asked. */
#pragma once

/* By all 64 digits of its id: "web", or "POD/CONTAINER". To be freed; NULL if no file that may be read has it. */
char *container_name(const char *id);
/* The same by its uid, with dashes: "NAMESPACE/POD". */
char *pod_name(const char *uid);
