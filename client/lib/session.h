/* The client's dealings with one daemon after another: connecting, greeting, and losing each. */
#ifndef CLIENT_LIB_SESSION_H
#define CLIENT_LIB_SESSION_H

#include "client/lib/future.h"

/* Sends a NEW future's request, or holds it until it can be sent, or ends the future. */
void session_start(struct vixc_future *future, Vix__Request *request);

/* Starts again on a new connection with the only pending future, of which nothing was written. */
void session_start_over(struct vixc_future *future, Vix__Request *request);

/* Reads once, and handles every reply that is whole. False if nothing happened. */
bool session_receive(struct vixc_client *client);

/* Does what the client's alarm was set for, if that time has come. */
void session_tick(struct vixc_client *client);

/* Closes this process's copy of the socket, which leaves the connection to a parent. */
void session_forget(struct vixc_client *client);

/* Closes the connection, and ends every future that has not ended. */
void session_close(struct vixc_client *client);

#endif
