#ifndef VIXCTL_HELP_H
#define VIXCTL_HELP_H

#include "client/vixctl/verb.h"

void help_print_overview(void);
void help_print_verb(const struct verb *verb);

#endif
