/* bash's redirections that /bin/sh reads as something else. */
#ifndef BASE_BASHISMS_H
#define BASE_BASHISMS_H

#include "base/problem.h"

/* Refuses shell text that has one as an operator, and gives the spelling that works. */
bool bashisms_check(const char *text, struct problem *problem);

#endif
