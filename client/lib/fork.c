#include "client/lib/fork.h"

#include <sys/mman.h>

#include "client/lib/client.h"
#include "client/lib/session.h"

/* Unlike getpid it costs a request no system call, and unlike pthread_atfork it sees every fork. */
bool *fork_flag_create(void)
{
	bool *flag = mmap(NULL, sizeof(*flag), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	if (flag == MAP_FAILED)
		return NULL;
	if (madvise(flag, sizeof(*flag), MADV_WIPEONFORK) < 0) {
		fork_flag_destroy(flag);
		return NULL;
	}
	*flag = true;
	return flag;
}

void fork_flag_destroy(bool *flag)
{
	if (flag)
		munmap(flag, sizeof(*flag));
}

static void disown_requests(struct vixc_client *client)
{
	static const struct vixc_reply forked = {
		.error = {VIXC_ERROR_FORKED,
			  "the request was made before a fork, so its reply goes to the parent", 0},
		.payload = {"", 0},
	};

	/* The parent runs these callbacks too, and must be the only one to act on a result. */
	FOR_EACH_FUTURE(future, &client->due)
		future->reply = forked;
	FOR_EACH_UNANSWERED(future, client) {
		future->reply = forked;
		future_end(future);
	}
}

void fork_check(struct vixc_client *client)
{
	if (client->closed || *client->is_ours)
		return;
	*client->is_ours = true;
	client->id = 0;
	watch_renew(&client->watch);
	disown_requests(client);
	session_forget(client);
	watch_update(client);
}
