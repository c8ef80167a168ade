/*
 * An example plugin for vixd: the checksum and size of a file, as cksum(1) prints them.
 *
 *	cc -O2 -shared -fPIC $(pkg-config --cflags vix) checksum.c -o checksum.so
 *	vixd --background --plugin checksum.so
 *	vixctl submit --call checksum "$PWD/large.iso"
 *
 * A CRC is the remainder of a division of polynomials. So the pool's workers can each take a piece
 * of the file, and the remainders of the pieces can be joined afterwards.
 */
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier): large files on 32 bits */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vix/plugin.h>

#define POLYNOMIAL UINT32_C(0x04c11db7)

enum {
	BLOCK_SIZE = 64 * 1024 /* the range counts blocks, since a size_t may not hold the bytes */
};

struct input {
	int file;
	off_t size;
};

struct piece {
	uint32_t remainder;
	off_t size;
};

static uint32_t byte_remainders[256];

static uint32_t multiply(uint32_t left, uint32_t right)
{
	uint32_t product = 0;

	for (uint32_t bit = UINT32_C(1) << 31; bit; bit >>= 1)
		product = (product << 1) ^ (product >> 31 ? POLYNOMIAL : 0) ^
			  (right & bit ? left : 0);
	return product;
}

__attribute__((constructor)) static void fill_table(void)
{
	for (uint32_t byte = 0; byte < 256; byte++)
		byte_remainders[byte] = multiply(byte, POLYNOMIAL);
}

static uint32_t add_byte(uint32_t remainder, uint8_t byte)
{
	return (remainder << 8) ^ byte_remainders[(remainder >> 24) ^ byte];
}

/* Runs on any worker, for one piece. */
static enum vix_error read_piece(void *context, size_t first_block, size_t end_block, void *value,
				 struct vix_token *token)
{
	const struct input *input = context;
	const off_t begin = (off_t)first_block * BLOCK_SIZE;
	const off_t end = MIN((off_t)end_block * BLOCK_SIZE, input->size);
	uint32_t remainder = 0;
	uint8_t buffer[BLOCK_SIZE];

	for (off_t at = begin; at < end;) {
		if (vix_token_check(token))
			return vix_token_check(token);

		ssize_t size = pread(input->file, buffer, (size_t)MIN(end - at, BLOCK_SIZE), at);

		if (size <= 0)
			return vix_error_from_errno(size < 0 ? errno : ENODATA);
		for (ssize_t i = 0; i < size; i++)
			remainder = add_byte(remainder, buffer[i]);
		at += size;
	}
	*(struct piece *)value = (struct piece){remainder, end - begin};
	return VIX_OK;
}

/* Moves the total up by the piece's length, by repeated squaring, and adds the piece. */
static void join_piece(void *context, void *total, const void *value)
{
	struct piece *whole = total;
	const struct piece *piece = value;
	uint32_t factor = 1 << 8;

	(void)context;
	for (off_t bytes = piece->size; bytes; bytes >>= 1, factor = multiply(factor, factor))
		if (bytes & 1)
			whole->remainder = multiply(whole->remainder, factor);
	whole->remainder ^= piece->remainder;
	whole->size += piece->size;
}

static enum vix_error read_whole(struct vix_call *call, int file, struct piece *whole,
				 struct vix_token *token)
{
	static const struct vix_reducer reducer = {sizeof(struct piece), read_piece, join_piece};
	const struct vix_task_options options = {.token = token};
	struct stat status;
	char more;

	if (fstat(file, &status) < 0)
		return vix_error_from_errno(errno);
	if (!S_ISREG(status.st_mode))
		return vix_call_fail(call, "checksum takes a regular file");

	struct input input = {file, status.st_size};
	const struct vix_range range = {.end = (size_t)howmany(input.size, BLOCK_SIZE)};
	enum vix_error error = vix_parallel_reduce(vix_context_pool(vix_call_context(call)), range,
						   &reducer, &input, whole, &options);

	if (!error && pread(file, &more, 1, status.st_size) > 0)
		return vix_call_fail(call, "the file is longer than its size said; is it growing?");
	return error;
}

static enum vix_error checksum(struct vix_call *call, struct vix_token *token)
{
	const char *path = vix_call_text(call);
	struct piece whole = {0};

	if (!path || path[0] != '/')
		return vix_call_fail(call, "checksum takes the absolute path of a file");

	int file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	enum vix_error error =
		file < 0 ? vix_error_from_errno(errno) : read_whole(call, file, &whole, token);

	if (file >= 0)
		close(file);
	if (error)
		return vix_call_fail(call, "cannot read %s: %s", path, vix_error_text(error));
	for (off_t size = whole.size; size; size >>= 8)
		whole.remainder = add_byte(whole.remainder, (uint8_t)size);
	return vix_call_print(call, "%" PRIu32 " %jd\n", ~whole.remainder, (intmax_t)whole.size);
}

static const struct vix_handler handlers[] = {
	{
		.name = "checksum",
		.description = "PATH: returns the file's checksum and size, as cksum does",
		.kind = VIX_HANDLER_POOL,
		.function = checksum,
		.marks = VIX_HANDLER_IDEMPOTENT,
	},
};

VIX_PLUGIN(handlers);
