/* A long output, which the client reads from the daemon's file. */
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "tests/unit/client/mock.h"

static char seen[10];

static void note(void *context UNUSED, const struct vixc_reply *reply)
{
	const struct vixc_bytes bytes = reply->output->out.bytes;

	snprintf(seen + strlen(seen), sizeof(seen) - strlen(seen), "%.*s", (int)bytes.size,
		 (const char *)bytes.data);
}

static uint64_t inode_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_ino : 0;
}

static size_t count_descriptors(void)
{
	CLEANUP(globfree) glob_t found = {0};

	ck_assert_int_eq(glob("/proc/self/fd/*", 0, NULL, &found), 0);
	return found.gl_pathc;
}

static void send_output(const Vix__Request *request, Vix__State state, Vix__Output *output)
{
	Vix__Detail *detail = DETAIL(.status = STATUS(7, state), .output = output);

	mock_reply(request, REPLY(0, 7, state, .detail = detail));
}

/* Returns the client's next request. */
static const Vix__Request *offer_file(const Vix__Request *request)
{
	FILE *stream = fopen("stdout", "we");

	ck_assert(stream && fputs("abcdef", stream) >= 0 && fclose(stream) == 0);

	Vix__File *file = MESSAGE(File, file, bytes_of_text("stdout"), inode_of("stdout"));
	Vix__Piece *start = MESSAGE(Piece, piece, 0, bytes_of_text("ab"), 2);

	send_output(request, STATE(RUNNING),
		    MESSAGE(Output, output, 1, start, .stdout_file = file));
	request = mock_receive();
	ck_assert_uint_eq(request->control->logs->open_inode, file->inode);
	return request;
}

static void end_attempt_with_rest_of_file(const Vix__Request *request, Vix__State state)
{
	Vix__Piece *rest = MESSAGE(Piece, piece, .next_offset = 6, .left_out = 4);
	Vix__Span *span = MESSAGE(Span, span, .size = 4);

	send_output(request, state,
		    MESSAGE(Output, output, 1, rest, .end = true, .n_spans = 1, .spans = &span));
}

/* An open file keeps its space on the disk, even after vixd has removed it. */
TEST(the_file_is_closed_as_its_attempt_ends_whether_or_not_another_follows, .rounds = 2)
{
	const struct vixc_log_query query = {7, .follow = true, .direct = true};
	struct vixc_future *future = vixc_logs(client, &query);

	vixc_on_progress(future, note, NULL);

	const Vix__Request *request = mock_receive();
	const size_t descriptors = count_descriptors();

	end_attempt_with_rest_of_file(offer_file(request), _i ? STATE(WAITING) : STATE(COMPLETED));
	if (_i)
		ck_assert_uint_eq(mock_receive()->control->logs->open_inode, 0);
	else
		expect(VIXC_OK, future);
	ck_assert_str_eq(seen, "abcdef");
	ck_assert_uint_eq(count_descriptors(), descriptors);
	if (_i)
		vixc_discard(future);
}
