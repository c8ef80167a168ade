#include "keeper/record.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"

/* Little-endian. The message follows, and then whatever is left of a longer one. */
struct record_header {
	uint32_t size;
	uint32_t checksum; /* against a write that a power cut tore */
};

bool boot_id_read(struct boot_id *boot)
{
	CLEANUP(close_scoped)
	int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

	return file >= 0 && read(file, boot->text, BOOT_ID_SIZE) == BOOT_ID_SIZE;
}

struct keeper_file_name keeper_file_name(struct process_name keeper, const char *suffix)
{
	struct keeper_file_name name;

	snprintf(name.text, sizeof(name.text), "%d-%" PRIu64 "%s", keeper.pid, keeper.start_tick,
		 suffix);
	return name;
}

bool keeper_file_parse(const char *file_name, const char *suffix, struct process_name *keeper)
{
	char *rest;

	keeper->pid = (pid_t)strtol(file_name, &rest, 10);
	keeper->start_tick = *rest ? strtoull(rest + 1, NULL, 10) : 0;
	return keeper->pid > 0 && strcmp(file_name, keeper_file_name(*keeper, suffix).text) == 0;
}

struct sockaddr_un keeper_address(int directory, const char *file_name)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", directory,
		 file_name);
	return address;
}

/* FNV-1a. */
static uint32_t checksum(const uint8_t *data, size_t size)
{
	uint32_t sum = 2166136261U;

	for (size_t i = 0; i < size; i++)
		sum = (sum ^ data[i]) * 16777619U;
	return sum;
}

bool record_write(int file, const Keeper__Record *record)
{
	struct {
		struct record_header header;
		uint8_t message[RECORD_SIZE - sizeof(struct record_header)];
	} block;

	errno = ENOSPC; /* which a short write means too */
	if (keeper__record__get_packed_size(record) > sizeof(block.message))
		return false;

	size_t size = keeper__record__pack(record, block.message);

	block.header.size = htole32((uint32_t)size);
	block.header.checksum = htole32(checksum(block.message, size));
	size += sizeof(block.header);
	return pwrite(file, &block, size, 0) == (ssize_t)size;
}

bool keeper_file_sync(int directory, int file)
{
	CLEANUP(close_scoped)
	int parent = openat(directory, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return parent >= 0 && fdatasync(file) == 0 && fsync(directory) == 0 && fsync(parent) == 0;
}

bool result_is_final(const Vix__Attempt *result)
{
	return result && result->state >= VIX__STATE__STATE_COMPLETED &&
	       result->state <= VIX__STATE__STATE_INTERRUPTED;
}

enum record_state record_parse(const uint8_t *data, size_t size, struct arena *arena,
			       Keeper__Record **record)
{
	struct record_header header;

	if (size < sizeof(header))
		return size == 0 ? RECORD_EMPTY : RECORD_DAMAGED;
	memcpy(&header, data, sizeof(header));

	const uint8_t *message = data + sizeof(header);
	size_t message_size = le32toh(header.size);

	if (message_size > size - sizeof(header) ||
	    checksum(message, message_size) != le32toh(header.checksum))
		return RECORD_DAMAGED;

	Keeper__Record *found = keeper__record__unpack(&arena->allocator, message_size, message);

	if (!found && arena->exhausted)
		return RECORD_UNREAD;
	if (!found || found->version != KEEPER_VERSION || found->boot_id.len != BOOT_ID_SIZE ||
	    (found->result && !result_is_final(found->result)))
		return RECORD_DAMAGED;
	*record = found;
	return RECORD_VALID;
}

enum record_state record_read(int directory, struct process_name keeper, struct arena *arena,
			      Keeper__Record **record)
{
	CLEANUP(close_scoped)
	int file = openat(directory, keeper_file_name(keeper, RECORD_SUFFIX).text,
			  O_RDONLY | O_CLOEXEC);
	uint8_t block[RECORD_SIZE];
	ssize_t size = file < 0 ? -1 : read(file, block, sizeof(block));

	if (size >= 0)
		return record_parse(block, (size_t)size, arena, record);
	return errno_is_shortage(errno) ? RECORD_UNREAD : RECORD_DAMAGED;
}

bool record_is_of(const Keeper__Record *record, const struct boot_id *boot)
{
	return memcmp(record->boot_id.data, boot->text, BOOT_ID_SIZE) == 0;
}
