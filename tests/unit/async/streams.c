#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "support.h"

static struct vix_op op, other;
static char buffer[1 << 16];

static void expect_text(struct vix_socket *socket, const char *text)
{
	OK(vix_read(socket, &op, buffer, sizeof buffer, NULL, NULL, note));
	ENDS(&op, VIX_OK);
	ck_assert_uint_eq(op.result.size, strlen(text));
	ck_assert_mem_eq(buffer, text, strlen(text));
}

static void send_text(struct vix_socket *socket, const char *text,
		      const struct vix_descriptors *passed)
{
	OK(vix_write(socket, &op, text, strlen(text), passed, NULL, note));
	ck_assert_int_eq(times_noted(&op), 0);
	ENDS(&op, VIX_OK);
}

static struct vix_socket *adopt(int descriptor)
{
	struct vix_socket *socket;

	OK(vix_socket_adopt(context, descriptor, &socket));
	return socket;
}

static struct vix_socket *connect_to(const struct vix_socket *listener)
{
	struct vix_address address = address_of(listener);

	OK(vix_connect(context, &op, &address, NULL, note));
	ENDS(&op, VIX_OK);
	return op.result.socket;
}

static struct vix_socket *accept_from(struct vix_socket *listener)
{
	OK(vix_accept(listener, &op, NULL, note));
	ENDS(&op, VIX_OK);
	return op.result.socket;
}

/* With one client connected, since the file is removed at once. */
static struct vix_socket *make_unix_listener(struct vix_socket **client)
{
	char directory[] = "/tmp/vix-async-XXXXXX";
	char path[64];
	struct vix_address address;

	ck_assert_ptr_nonnull(mkdtemp(directory));
	snprintf(path, sizeof path, "%s/socket", directory);
	OK(vix_address_unix(&address, path));

	struct vix_socket *listener = make_listener(address);

	*client = connect_to(listener);
	ck_assert_int_eq(unlink(path) | rmdir(directory), 0);
	return listener;
}

static bool is_private_and_non_blocking(const struct vix_socket *socket)
{
	int descriptor = vix_socket_descriptor(socket);

	return fcntl(descriptor, F_GETFD) & FD_CLOEXEC && fcntl(descriptor, F_GETFL) & O_NONBLOCK;
}

TEST(tcp_and_unix_streams_connect_exchange_bytes_and_end, .rounds = 2)
{
	struct vix_socket *client = NULL;
	struct vix_socket *listener = _i ? make_unix_listener(&client) : make_listener(loopback());

	if (!client)
		client = connect_to(listener);

	struct vix_socket *server = accept_from(listener);

	ck_assert(is_private_and_non_blocking(client) && is_private_and_non_blocking(server));
	send_text(client, "ping", NULL);
	expect_text(server, "ping");
	send_text(server, "pong", NULL);
	vix_socket_close(server);
	expect_text(client, "pong");
	OK(vix_read(client, &op, buffer, 1, NULL, NULL, note));
	ENDS(&op, VIX_ERROR_END_OF_STREAM);
}

TEST(a_connect_that_is_refused_or_cancelled_leaves_no_socket, .rounds = 2)
{
	struct vix_address address = loopback();
	int unlistening = socket(AF_INET, SOCK_STREAM, 0);

	ck_assert_int_eq(bind(unlistening, (struct sockaddr *)&address.storage, address.size), 0);
	address = address_of(adopt(unlistening));
	OK(vix_connect(context, &op, &address, NULL, note));
	if (_i)
		vix_op_cancel(&op);
	ENDS(&op, _i ? VIX_ERROR_CANCELLED : -ECONNREFUSED);
	ck_assert_ptr_null(op.result.socket);
	ck_assert_int_eq(fcntl(unlistening + 1, F_GETFD), -1);
}

TEST(an_address_that_is_in_use_is_reported)
{
	struct vix_address address = address_of(make_listener(loopback()));
	struct vix_socket *second;

	ck_assert_int_eq(vix_socket_listen(context, &address, &second), -EADDRINUSE);
	ck_assert_ptr_null(second);
}

TEST(an_adopted_listener_is_made_non_blocking_and_survives_our_close)
{
	struct vix_socket *original = make_listener(loopback());
	int copy = dup(vix_socket_descriptor(original));

	fcntl(copy, F_SETFL, 0);

	struct vix_socket *adopted = adopt(copy);

	ck_assert(is_private_and_non_blocking(adopted));
	connect_to(original);
	accept_from(adopted);
	vix_socket_close(adopted);
	connect_to(original);
	accept_from(original);
	ck_assert_int_eq(vix_socket_adopt(context, -1, &adopted), -EBADF);
}

TEST(accept_reports_a_lack_of_descriptors_rests_and_recovers)
{
	struct vix_socket *listener = make_listener(loopback());
	struct rlimit limit;

	connect_to(listener);
	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});

	int64_t start = clock_monotonic();
	enum vix_error refused = vix_accept(listener, &op, NULL, note);
	enum vix_error outcome = await(&op);

	setrlimit(RLIMIT_NOFILE, &limit);
	OK(refused);
	ck_assert_int_eq(outcome, -EMFILE);
	calls.epoll_wait = 0;
	accept_from(listener);
	ck_assert_int_ge(clock_monotonic() - start, 80 * MILLISECOND);
	ck_assert_int_lt(calls.epoll_wait, 20);
}

TEST(large_writes_arrive_whole_and_in_order_and_try_write_never_cuts_in)
{
	static unsigned char data[2 << 20];
	struct pair pair = make_pair();
	struct vix_socket *reader = adopt(pair.far);
	struct vix_op second = {0};
	uint64_t seed = test_seed();
	size_t written;

	for (size_t i = 0; i < sizeof data; i++)
		data[i] = (unsigned char)test_random(&seed, 256);
	OK(vix_write(pair.near, &other, data, sizeof data / 2, NULL, NULL, note));
	OK(vix_write(pair.near, &second, data + sizeof data / 2, sizeof data / 2, NULL, NULL,
		     note));
	for (size_t done = 0; done < sizeof data; done += op.result.size) {
		OK(vix_read(reader, &op, buffer, 1 + test_random(&seed, sizeof buffer), NULL, NULL,
			    note));
		ENDS(&op, VIX_OK);
		ck_assert(memcmp(buffer, data + done, op.result.size) == 0);
		if (done < sizeof data / 4) {
			OK(vix_try_write(pair.near, "x", 1, NULL, &written));
			ck_assert_uint_eq(written, 0);
		}
	}
	ENDS(&other, VIX_OK);
	ENDS(&second, VIX_OK);
	ck_assert_uint_eq(second.result.size, sizeof data / 2);
}

TEST(try_write_takes_what_fits_and_then_nothing)
{
	struct pair pair = make_pair();
	size_t written, total = 0;

	do {
		OK(vix_try_write(pair.near, buffer, sizeof buffer, NULL, &written));
		total += written;
	} while (written > 0);
	vix_socket_close(pair.near);
	for (ssize_t size; (size = read(pair.far, buffer, sizeof buffer)) > 0;)
		written += (size_t)size;
	ck_assert_uint_gt(total, 0);
	ck_assert_uint_eq(written, total);
}

TEST(writing_to_a_closed_peer_is_an_error_and_no_signal)
{
	struct pair pair = make_pair();
	size_t written;

	signal(SIGPIPE, SIG_DFL);
	close(pair.far);
	ck_assert_int_eq(vix_try_write(pair.near, "x", 1, NULL, &written), -EPIPE);
	OK(vix_write(pair.near, &op, "x", 1, &(struct vix_descriptors){1, {STDERR_FILENO}}, NULL,
		     note));
	ENDS(&op, -EPIPE);
}

TEST(descriptors_travel_with_the_bytes_and_arrive_closed_on_exec)
{
	struct pair pair = make_pair(), passenger = make_pair();
	struct vix_socket *reader = adopt(pair.far);
	struct vix_descriptors received;

	send_text(pair.near, "a", &(struct vix_descriptors){2, {STDERR_FILENO, passenger.far}});
	OK(vix_read(reader, &op, buffer, sizeof buffer, &received, NULL, note));
	ENDS(&op, VIX_OK);
	ck_assert_uint_eq(received.count, 2);
	ck_assert(!received.truncated);
	ck_assert(fcntl(received.numbers[1], F_GETFD) & FD_CLOEXEC);
	ck_assert_int_eq(write(received.numbers[1], "through", 7), 7);
	expect_text(passenger.near, "through");

	send_text(pair.near, "b", NULL);
	OK(vix_read(reader, &op, buffer, sizeof buffer, &received, NULL, note));
	ENDS(&op, VIX_OK);
	ck_assert_uint_eq(received.count, 0);
}

TEST(descriptors_that_nobody_asked_for_are_closed)
{
	struct pair pair = make_pair(), passenger = make_pair();

	send_text(pair.near, "a", &(struct vix_descriptors){1, {passenger.far}});
	close(passenger.far);
	expect_text(adopt(pair.far), "a");
	OK(vix_read(passenger.near, &op, buffer, 1, NULL, NULL, note));
	ENDS(&op, VIX_ERROR_END_OF_STREAM);
}

TEST(descriptors_that_could_not_be_received_are_reported)
{
	struct pair pair = make_pair();
	struct vix_socket *reader = adopt(pair.far);
	struct vix_descriptors received;
	struct rlimit limit;

	send_text(pair.near, "a", &(struct vix_descriptors){1, {STDERR_FILENO}});
	OK(vix_read(reader, &op, buffer, 1, &received, NULL, note));
	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
	await(&op);
	setrlimit(RLIMIT_NOFILE, &limit);
	ck_assert(!op.error && received.truncated && received.count == 0);
}

TEST(transfers_that_make_no_sense_are_refused)
{
	struct vix_socket *socket = make_pair().near;
	const struct vix_descriptors one = {1}, too_many = {VIX_MAX_DESCRIPTORS + 1};

	FAILS(vix_read(socket, &op, buffer, 0, NULL, NULL, note), INVALID_ARGUMENT);
	FAILS(vix_write(socket, &op, "", 0, &one, NULL, note), INVALID_ARGUMENT);
	FAILS(vix_write(socket, &op, "x", 1, &too_many, NULL, note), INVALID_ARGUMENT);
}

TEST(an_exchange_of_requests_and_replies_makes_no_epoll_ctl_and_no_wasted_read)
{
	struct pair pair = make_pair();

	OK(vix_wait_hangup(pair.near, &other, NULL, note));
	for (int i = 0; i <= 100; i++) {
		OK(vix_read(pair.near, &op, buffer, sizeof buffer, NULL, NULL, note));
		if (i == 0)
			calls.epoll_ctl = 0;
		take_turns();
		ck_assert_int_eq(write(pair.far, "?", 1), 1);
		ENDS(&op, VIX_OK);
		send_text(pair.near, "!", NULL);
		ck_assert_int_eq(read(pair.far, buffer, 1), 1);
	}
	ck_assert_int_eq(calls.epoll_ctl, 0);
	ck_assert_int_eq(calls.recvmsg, 101);
}

static void expect_quiet_loop(void)
{
	calls.epoll_wait = 0;
	run_for(10 * MILLISECOND);
	ck_assert_int_lt(calls.epoll_wait, 10);
}

TEST(unread_input_does_not_keep_the_loop_awake)
{
	struct pair pair = make_pair();

	ck_assert_int_eq(write(pair.far, "a", 1), 1);
	expect_text(pair.near, "a");
	ck_assert_int_eq(write(pair.far, "b", 1), 1);
	expect_quiet_loop();
	expect_text(pair.near, "b");
}

/* In the second round the peer leaves our bytes unread, which resets the connection. */
TEST(a_hangup_is_seen_with_no_read_pending_but_input_and_a_half_close_are_none, .rounds = 2)
{
	struct pair pair = make_pair();

	if (_i)
		send_text(pair.near, "unread", NULL);
	OK(vix_wait_hangup(pair.near, &other, NULL, note));
	ck_assert_int_eq(write(pair.far, "left", 4), 4);
	shutdown(pair.far, SHUT_WR);
	expect_quiet_loop();
	ck_assert(vix_op_is_pending(&other));
	close(pair.far);
	ENDS(&other, VIX_OK);
	expect_quiet_loop();
	OK(vix_wait_hangup(pair.near, &other, NULL, note));
	ENDS(&other, VIX_OK);
	expect_text(pair.near, "left");
}

TEST(a_hangup_is_seen_beside_a_pending_read_or_write, .rounds = 2)
{
	static char data[2 << 20];
	struct pair pair = make_pair();

	OK(vix_wait_hangup(pair.near, &other, NULL, note));
	OK(_i ? vix_write(pair.near, &op, data, sizeof data, NULL, NULL, note)
	      : vix_read(pair.near, &op, data, 1, NULL, NULL, note));
	take_turns();
	close(pair.far);
	ENDS(&other, VIX_OK);
	ENDS(&op, _i ? -EPIPE : VIX_ERROR_END_OF_STREAM);
}

TEST(a_tcp_peer_that_closes_has_hung_up)
{
	struct vix_socket *listener = make_listener(loopback());
	struct vix_socket *client = connect_to(listener);

	OK(vix_wait_hangup(accept_from(listener), &other, NULL, note));
	vix_socket_close(client);
	ENDS(&other, VIX_OK);
}

TEST(any_descriptor_can_be_waited_for_and_nothing_is_read)
{
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	OK(vix_wait_readable(adopt(ends[0]), &op, NULL, note));
	take_turns();
	ck_assert(vix_op_is_pending(&op));
	ck_assert_int_eq(write(ends[1], "x", 1), 1);
	ENDS(&op, VIX_OK);
	ck_assert_int_eq(read(ends[0], buffer, 2), 1);
}
