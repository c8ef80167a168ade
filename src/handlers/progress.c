#include "handlers/progress.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "proto/limits.h"

struct progress_relay {
	struct vix_post post;
	struct vix_call *call; /* NULL once it has finished, and then the post frees the relay */
	progress_function *deliver;

	pthread_mutex_t lock; /* of the two below */
	bool posted;
	char text[MAX_PROGRESS_SIZE + 1];
};

struct progress_relay *progress_relay_new(struct vix_call *call, progress_function *deliver)
{
	struct progress_relay *relay = malloc(sizeof(*relay));

	if (relay)
		*relay = (struct progress_relay){
			.call = call, .deliver = deliver, .lock = PTHREAD_MUTEX_INITIALIZER};
	return relay;
}

static void on_post(struct vix_post *post)
{
	struct progress_relay *relay = CONTAINER_OF(post, struct progress_relay, post);
	char text[sizeof(relay->text)];

	if (!relay->call) {
		free(relay);
		return;
	}
	pthread_mutex_lock(&relay->lock);
	memcpy(text, relay->text, sizeof(text));
	relay->posted = false;
	pthread_mutex_unlock(&relay->lock);
	relay->deliver(relay->call, text);
}

void progress_relay_send(struct progress_relay *relay, const char *format, va_list arguments)
{
	pthread_mutex_lock(&relay->lock);
	vsnprintf(relay->text, sizeof(relay->text), format, arguments);

	const bool was_posted = relay->posted;

	relay->posted = true;
	pthread_mutex_unlock(&relay->lock);
	if (!was_posted)
		vix_post(vix_call_context(relay->call), &relay->post, on_post);
}

void progress_relay_finish(struct progress_relay *relay)
{
	if (!relay->posted) {
		free(relay);
		return;
	}
	relay->deliver(relay->call, relay->text);
	relay->call = NULL;
}
