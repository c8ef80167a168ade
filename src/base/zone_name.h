/* The name of this process's time zone, by which another process can find it. */
#ifndef BASE_ZONE_NAME_H
#define BASE_ZONE_NAME_H

#include "base/problem.h"

#define UTC_ZONE "UTC"	       /* needs no tz database */
#define LOCAL_ZONE "localtime" /* whatever the file below holds */
#define LOCAL_ZONE_FILE "/etc/localtime"

enum {
	MAX_ZONE_NAME_SIZE = 64
};

struct zone_name {
	char text[MAX_ZONE_NAME_SIZE + 1];
};

/* Where the tz database is. */
const char *zone_directory(void);

/* From TZ, or else from the machine's setting. It fails if TZ spells out rules. */
bool zone_name_own(struct zone_name *name, struct problem *problem);

#endif
