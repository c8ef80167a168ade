#include "client/lib/watch.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/cleanup.h"
#include "client/lib/client.h"
#include "client/lib/fork.h"

enum {
	LONG_AGO = 1, /* as an alarm; zero would disarm the timer */
};

static bool watch_socket(struct watch *watch, int descriptor, uint32_t events)
{
	struct epoll_event event = {.events = events};
	int operation = !events ? EPOLL_CTL_DEL : watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

	if (events != watch->events && epoll_ctl(watch->set, operation, descriptor, &event) < 0)
		return false;
	watch->events = events;
	return true;
}

/* Setting a timer also takes back its expiry, so it is never read. */
static void set_timer(struct watch *watch, int64_t alarm)
{
	struct itimerspec setting = {.it_value = clock_timespec(alarm)};

	if (alarm != watch->alarm)
		timerfd_settime(watch->timer, TFD_TIMER_ABSTIME, &setting, NULL);
	watch->alarm = alarm;
}

void watch_update(struct vixc_client *client)
{
	struct watch *watch = &client->watch;
	const struct wire *wire = &client->wire;

	if (watch->set < 0 || client->in_callback)
		return;

	uint32_t events = EPOLLIN | (frame_output_pending(&wire->output) > 0 ? EPOLLOUT : 0);
	int64_t alarm = TAILQ_EMPTY(&client->due) ? client_alarm(client) : LONG_AGO;

	/* While the kernel has no room for the socket in the set, the timer stands in for it. */
	if (wire_is_open(wire) && !watch_socket(watch, wire->descriptor, events))
		alarm = clock_monotonic() + MILLISECOND;
	set_timer(watch, alarm);
}

void watch_forget_socket(struct vixc_client *client)
{
	watch_socket(&client->watch, client->wire.descriptor, 0);
}

void watch_close(struct watch *watch)
{
	close_scoped(&watch->set);
	close_scoped(&watch->timer);
}

static void watch_open(struct watch *watch)
{
	struct epoll_event event = {.events = EPOLLIN};

	*watch = (struct watch){.set = -1, .timer = -1};
	if ((watch->set = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
	    (watch->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) < 0 ||
	    epoll_ctl(watch->set, EPOLL_CTL_ADD, watch->timer, &event) < 0)
		watch_close(watch);
}

void watch_renew(struct watch *watch)
{
	CLEANUP(close_scoped) int inherited = take_descriptor(&watch->set);

	if (inherited < 0)
		return;
	close_scoped(&watch->timer);
	watch_open(watch);
	if (watch->set < 0 || dup3(watch->set, inherited, O_CLOEXEC) < 0)
		return;
	close(watch->set);
	watch->set = take_descriptor(&inherited);
}

int vixc_descriptor(struct vixc_client *client)
{
	fork_check(client);
	if (client->watch.set < 0) {
		watch_open(&client->watch);
		watch_update(client);
	}
	return client->watch.set;
}
