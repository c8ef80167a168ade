/* The descriptors that vixctl has inherited, and that a bare command would have. */
#ifndef VIXCTL_DESCRIPTORS_H
#define VIXCTL_DESCRIPTORS_H

#include <vix/client.h>

#include "base/problem.h"

/* Gives them all to the job. Call it once: the list lasts as long as the process. */
bool descriptors_share(struct vixc_job *job, struct problem *problem);

/* For a command that gets none of them: refuses one that names any, as in /dev/fd/63. */
bool descriptors_check_unnamed(const struct vixc_job *job, struct problem *problem);

#endif
