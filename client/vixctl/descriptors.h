/* The descriptors that vixctl has inherited, and that a bare command would have. */
#ifndef VIXCTL_DESCRIPTORS_H
#define VIXCTL_DESCRIPTORS_H

#include <vix/client.h>

#include "base/problem.h"

/* For a command that gets none of them: refuses one that names any, as in /dev/fd/63. */
bool descriptors_check_unnamed(const struct vixc_job *job, struct problem *problem);

#endif
