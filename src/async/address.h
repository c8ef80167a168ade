#ifndef ASYNC_ADDRESS_H
#define ASYNC_ADDRESS_H

#include <netdb.h>
#include <vix/async.h>

static inline const struct sockaddr *address_raw(const struct vix_address *address)
{
	return (const struct sockaddr *)&address->storage;
}

void address_from_info(struct vix_address *address, const struct addrinfo *info, uint16_t port);

#endif
