/*
 * Names by getaddrinfo, each on a detached thread. It can block for half a minute and cannot be
 * interrupted, so on the pool it would hold up CPU work, and a shutdown.
 */
#include "async/op.h"
#include "base/macros.h"
#include "base/thread.h"

enum {
	MAX_THREADS = 64
};

static void start_waiting(struct resolver *resolver);

static void free_query(struct vix_query *query)
{
	if (query->found)
		freeaddrinfo(query->found);
	free(query);
}

static void finish(struct vix_query *query)
{
	query_answer(query, query->error, query->found);
	free_query(query);
}

static void take_answer(struct vix_post *post)
{
	struct vix_query *query = CONTAINER_OF(post, struct vix_query, post);
	struct resolver *resolver = &query->context->resolver;

	DL_DELETE(resolver->active, query);
	resolver->threads--;
	finish(query);
	start_waiting(resolver);
}

static void *look_up(void *argument)
{
	struct vix_query *query = argument;

	pthread_detach(pthread_self());
	errno = 0;

	const int status = getaddrinfo(query->host, NULL, &query_hints, &query->found);

	/* Short of descriptors, glibc may say that the name does not exist. */
	if (status && errno && (status == EAI_SYSTEM || errno == EMFILE || errno == ENFILE))
		query->error = last_system_error();
	else
		query->error = query_error(status);
	if (atomic_exchange(&query->released, true))
		free_query(query);
	else
		vix_post(query->context, &query->post, take_answer);
	return NULL;
}

static void start_waiting(struct resolver *resolver)
{
	while (resolver->waiting && resolver->threads < MAX_THREADS) {
		struct vix_query *query = resolver->waiting;
		pthread_t thread;
		const int number = thread_start(&thread, look_up, query);

		if (number && resolver->threads > 0)
			return; /* it is tried again when one of them ends */
		DL_DELETE(resolver->waiting, query);
		if (number) {
			query->error = vix_error_from_errno(number);
			finish(query);
		} else {
			query->has_thread = true;
			resolver->threads++;
			DL_APPEND(resolver->active, query);
		}
	}
}

void lookup_ask(struct vix_query *query)
{
	struct resolver *resolver = &query->context->resolver;
	struct addrinfo numeric = query_hints;

	numeric.ai_flags = AI_NUMERICHOST;
	if (getaddrinfo(query->host, NULL, &numeric, &query->found) == 0) {
		finish(query);
		return;
	}
	DL_APPEND(resolver->waiting, query);
	start_waiting(resolver);
}

void lookup_cancel(struct vix_query *query)
{
	if (query->has_thread)
		return;
	DL_DELETE(query->context->resolver.waiting, query);
	free_query(query);
}

void lookup_abandon_all(struct resolver *resolver)
{
	struct vix_query *query, *next;

	DL_FOREACH_SAFE(resolver->active, query, next) {
		if (!query->has_thread)
			continue;
		DL_DELETE(resolver->active, query);
		if (atomic_exchange(&query->released, true))
			DL_PREPEND(resolver->active, query); /* its post is under way */
	}
}
