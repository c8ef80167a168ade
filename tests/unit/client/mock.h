/*
 * A daemon that the test plays by hand, on a socket in a fresh directory which is also the current
 * one. While a function here waits, it gives `client` its turns, through vixc_descriptor. Whatever
 * is returned lives until the test ends.
 */
#ifndef TESTS_UNIT_CLIENT_MOCK_H
#define TESTS_UNIT_CLIENT_MOCK_H

#include <string.h>
#include <vix/client.h>

#include "base/clock.h"
#include "base/macros.h"
#include "proto/bytes.h"
#include "proto/limits.h"
#include "proto/vix.pb-c.h"
#include "tests/runner.h"

/* A pointer to a message with these fields. */
#define MESSAGE(Type, name, ...) \
	(&(Vix__##Type){PROTOBUF_C_MESSAGE_INIT(&vix__##name##__descriptor), __VA_ARGS__})
#define HELLO(...) MESSAGE(Hello, hello, __VA_ARGS__)
#define REPLY(...) MESSAGE(Reply, reply, __VA_ARGS__)
#define DETAIL(...) MESSAGE(Detail, detail, __VA_ARGS__)
#define STATUS(...) MESSAGE(Status, status, __VA_ARGS__)
#define ERROR(name, text) \
	MESSAGE(Error, error, VIX__ERROR_CODE__ERROR_CODE_##name, bytes_of_text(text))
#define STATE(name) VIX__STATE__STATE_##name
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
	MOCK_STORE = 77,
	OTHER_USER = 4242,
};

extern struct vixc_client *client;
extern char mock_path[];
extern int mock_descriptors[STANDARD_DESCRIPTORS]; /* that came with the last request, or -1 */
extern const struct vixc_job echo;

/* Replaces `client`. By default it has the mock's socket and the default patience. */
void client_reopen(struct vixc_config config);

/* The reply, which must have the code. */
const struct vixc_reply *expect(enum vixc_code code, struct vixc_future *future);
void expect_words(enum vixc_code code, const char *words, struct vixc_future *future);

/* As an event loop would, with no timeout of its own. */
void mock_drive_until_ready(struct vixc_future *future);

/* The mock listens as a test begins. */
void mock_listen(const char *path);
void mock_stop_listening(void);

/* Takes the next connection, and returns the client's Hello without answering it. */
const Vix__Hello *mock_accept(void);
void mock_send_hello(uint32_t user, uint64_t store);

/* Plays a daemon of the first version, up to its Hello on the second connection. */
void mock_accept_as_old_daemon(void);

/* Accepts and greets first, if there is no connection. */
const Vix__Request *mock_receive(void);

/* Whether no byte has come that is not yet received. It gives the client no turn. */
bool mock_is_quiet(void);

void mock_send(const void *message);
void mock_send_bytes(const void *data, size_t size);
void mock_reply(const Vix__Request *request, Vix__Reply *reply);
void mock_hang_up(void);

/* These leave the connection open while another is played, and return to it. */
int mock_set_aside(void);
void mock_take_up(int aside);

/* A thread that answers every job as `echo` would, and reads nothing while it cannot write. */
void mock_start_echoing(void);

#endif
