/* The descriptor for a caller's event loop: an epoll set of the current socket and a timer. */
#ifndef CLIENT_LIB_WATCH_H
#define CLIENT_LIB_WATCH_H

#include <stdint.h>

struct vixc_client;

/* Both descriptors are -1 until the caller asks for one. */
struct watch {
	int set;
	int timer;
	uint32_t events; /* for which the socket is in the set */
	int64_t alarm;	 /* to which the timer is set */
};

/* Brings the set in line with the client. It makes a system call only if something has changed. */
void watch_update(struct vixc_client *client);

/* Before the socket is closed, since a forked child's copy would keep it in the set. */
void watch_forget_socket(struct vixc_client *client);

/* For a child, whose set and timer are still the parent's. The descriptor keeps its number. */
void watch_renew(struct watch *watch);

void watch_close(struct watch *watch);

#endif
