/* --cron, as far as vixctl can answer without the daemon. */
#ifndef VIXCTL_CALENDAR_H
#define VIXCTL_CALENDAR_H

#include "client/vixctl/values.h"

extern const struct value_type value_cron; /* const char * */

/* For --dry-run: prints the next ten times, a line each. */
bool calendar_print(const struct vixc_options *options, struct problem *problem);

#endif
