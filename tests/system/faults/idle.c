/*
 * The vixd with faults makes no checkpoint when it falls idle. That comes by the clock, so it could
 * take a stall or a fault that a test has meant for its next request.
 */
#include "base/macros.h"
#include "store/database.h"

void skip_settling(struct database *database) __asm__("__wrap_space_settle");

void skip_settling(struct database *database UNUSED)
{
}
