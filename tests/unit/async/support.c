#include "support.h"

#include <dlfcn.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

struct vix_context *context;
char trace[256];
struct calls calls;

static const struct vix_op *noted[1024];
static int noted_count;
static pthread_t loop_thread;
static sem_t loop_started;

void replace_context(struct vix_context_options options)
{
	vix_context_destroy(context);
	OK(vix_context_create(&options, &context));
}

void test_setup(void)
{
	replace_context((struct vix_context_options){.threads = 1});
}

void test_teardown(void)
{
	vix_context_destroy(context);
}

void note(struct vix_op *op, enum vix_error error)
{
	ck_assert(vix_context_is_running(context));
	ck_assert(!vix_op_is_pending(op));
	ck_assert_int_eq(op->error, error);
	ck_assert_int_lt(noted_count, ARRAY_LENGTH(noted));
	noted[noted_count++] = op;
	vix_context_stop(context);
}

int times_noted(const struct vix_op *op)
{
	int times = 0;

	for (int i = 0; i < noted_count; i++)
		times += noted[i] == op;
	return times;
}

int place_noted(const struct vix_op *op)
{
	int place = 0;

	ck_assert_int_eq(times_noted(op), 1);
	while (noted[place] != op)
		place++;
	return place;
}

enum vix_error await(struct vix_op *op)
{
	while (vix_op_is_pending(op))
		OK(vix_context_run(context));
	noted[place_noted(op)] = NULL;
	while (noted_count > 0 && !noted[noted_count - 1])
		noted_count--;
	return op->error;
}

void take_turns(void)
{
	for (int i = 0; i < 5; i++) {
		vix_context_stop(context);
		OK(vix_context_run(context));
	}
}

void run_for(int64_t duration)
{
	struct vix_op op = {0};

	OK(vix_sleep(context, &op, duration, NULL, note));
	ENDS(&op, VIX_OK);
}

void add_to_trace(char letter)
{
	ck_assert_uint_lt(strlen(trace) + 1, sizeof trace);
	trace[strlen(trace)] = letter;
}

void trace_post(struct vix_post *post)
{
	add_to_trace(CONTAINER_OF(post, struct letter, post)->letter);
}

void trace_timer(struct vix_timer *timer)
{
	add_to_trace(CONTAINER_OF(timer, struct letter, timer)->letter);
}

static enum vix_error wait_at_gate(struct vix_work *work, struct vix_token *token)
{
	struct gate *gate = CONTAINER_OF(work, struct gate, work);

	sem_post(&gate->entered);
	sem_wait(&gate->opened);
	return vix_token_check(token);
}

void gate_enter(struct gate *gate, struct vix_token *token)
{
	*gate = (struct gate){0};
	sem_init(&gate->entered, 0, 0);
	sem_init(&gate->opened, 0, 0);
	OK(vix_work_submit(context, &gate->work, wait_at_gate, VIX_PRIORITY_NORMAL, token, note));
	vix_work_flush(context);
	sem_wait(&gate->entered);
}

void gate_open(struct gate *gate)
{
	sem_post(&gate->opened);
}

enum vix_error do_nothing(struct vix_work *work UNUSED, struct vix_token *token UNUSED)
{
	return VIX_OK;
}

static void announce(struct vix_post *post UNUSED)
{
	sem_post(&loop_started);
}

/* `note` ends a run, so this runs again until the context has stopped. */
static void *run_loop(void *argument UNUSED)
{
	while (vix_context_get_state(context) != VIX_CONTEXT_STOPPED)
		OK(vix_context_run(context));
	return NULL;
}

void start_loop_thread(void)
{
	static struct vix_post post;

	sem_init(&loop_started, 0, 0);
	vix_post(context, &post, announce);
	ck_assert_int_eq(pthread_create(&loop_thread, NULL, run_loop, NULL), 0);
	sem_wait(&loop_started);
}

void join_loop_thread(void)
{
	ck_assert_int_eq(pthread_join(loop_thread, NULL), 0);
}

struct pair make_pair(void)
{
	int ends[2];
	struct pair pair;

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	OK(vix_socket_adopt(context, ends[0], &pair.near));
	pair.far = ends[1];
	return pair;
}

struct vix_address loopback(void)
{
	struct vix_address address;

	OK(vix_address_ip(&address, "127.0.0.1", 0));
	return address;
}

struct vix_address address_of(const struct vix_socket *socket)
{
	struct vix_address address;

	OK(vix_socket_address(socket, &address));
	return address;
}

struct vix_socket *make_listener(struct vix_address address)
{
	struct vix_socket *socket;

	OK(vix_socket_listen(context, &address, &socket));
	return socket;
}

struct vix_socket *make_udp(void)
{
	struct vix_address address = loopback();
	struct vix_socket *socket;

	OK(vix_socket_bind(context, &address, &socket));
	return socket;
}

struct vix_socket *make_name_server(void)
{
	struct vix_socket *server = make_udp();
	struct vix_address address = address_of(server);

	OK(vix_resolve_use_servers(context, &address, 1));
	return server;
}

/* These take the place of libc's, to count. */

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

int epoll_ctl(int epfd, int op, int fd, struct epoll_event *event)
{
	calls.epoll_ctl++;
	return REAL(epoll_ctl)(epfd, op, fd, event);
}

int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
	calls.epoll_wait++;
	calls.sleeps += timeout != 0;
	return REAL(epoll_wait)(epfd, events, maxevents, timeout);
}

/* Those of the test's own thread. */
int nanosleep(const struct timespec *requested_time, struct timespec *remaining)
{
	calls.naps += gettid() == getpid();
	return REAL(nanosleep)(requested_time, remaining);
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	calls.recvmsg++;
	return REAL(recvmsg)(fd, message, flags);
}

int timerfd_settime(int ufd, int flags, const struct itimerspec *utmr, struct itimerspec *otmr)
{
	calls.timerfd_settime++;
	return REAL(timerfd_settime)(ufd, flags, utmr, otmr);
}
