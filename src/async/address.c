#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>

#include "async/address.h"

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)

void address_from_info(struct vix_address *address, const struct addrinfo *info, uint16_t port)
{
	*address = (struct vix_address){.size = info->ai_addrlen};
	memcpy(&address->storage, info->ai_addr, info->ai_addrlen);
	if (info->ai_family == AF_INET6)
		((struct sockaddr_in6 *)&address->storage)->sin6_port = htons(port);
	else
		((struct sockaddr_in *)&address->storage)->sin_port = htons(port);
}

enum vix_error vix_address_ip(struct vix_address *address, const char *host, uint16_t port)
{
	const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
	struct addrinfo *found;
	int status = getaddrinfo(host, NULL, &hints, &found);

	if (status)
		return status == EAI_MEMORY ? VIX_ERROR_NO_MEMORY : VIX_ERROR_INVALID_ARGUMENT;
	address_from_info(address, found, port);
	freeaddrinfo(found);
	return VIX_OK;
}

enum vix_error vix_address_unix(struct vix_address *address, const char *path)
{
	struct sockaddr_un local = {.sun_family = AF_UNIX};
	size_t length = strlen(path);

	if (length == 0)
		return VIX_ERROR_INVALID_ARGUMENT;
	if (length >= sizeof local.sun_path)
		return vix_error_from_errno(ENAMETOOLONG);
	memcpy(local.sun_path, path, length + 1);
	*address = (struct vix_address){.size = (socklen_t)(PATH_OFFSET + length + 1)};
	memcpy(&address->storage, &local, sizeof local);
	return VIX_OK;
}

uint16_t vix_address_port(const struct vix_address *address)
{
	switch (address->storage.ss_family) {
	case AF_INET:
		return ntohs(((const struct sockaddr_in *)&address->storage)->sin_port);
	case AF_INET6:
		return ntohs(((const struct sockaddr_in6 *)&address->storage)->sin6_port);
	default:
		return 0;
	}
}

struct vix_address_text vix_address_host(const struct vix_address *address)
{
	struct vix_address_text host = {""};

	if (address->storage.ss_family != AF_UNIX)
		getnameinfo(address_raw(address), address->size, host.text, sizeof host.text, NULL,
			    0, NI_NUMERICHOST);
	else if (address->size > PATH_OFFSET)
		snprintf(host.text, sizeof host.text, "%.*s", (int)(address->size - PATH_OFFSET),
			 (const char *)&address->storage + PATH_OFFSET);
	return host;
}
