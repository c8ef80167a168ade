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

static size_t framed_size(const ProtobufCMessage *message)
{
	return sizeof(struct record_header) + protobuf_c_message_get_packed_size(message);
}

/* The buffer has room for the header and the message. */
static bool write_framed(int file, off_t offset, const ProtobufCMessage *message, uint8_t *buffer)
{
	struct record_header header;
	size_t size = protobuf_c_message_pack(message, buffer + sizeof(header));

	header.size = htole32((uint32_t)size);
	header.checksum = htole32(checksum(buffer + sizeof(header), size));
	memcpy(buffer, &header, sizeof(header));
	size += sizeof(header);
	errno = ENOSPC; /* which a short write means too */
	return pwrite(file, buffer, size, offset) == (ssize_t)size;
}

/* NULL if it is damaged, or if the arena ran out. */
static void *unpack_framed(const ProtobufCMessageDescriptor *descriptor, const uint8_t *data,
			   size_t size, struct arena *arena)
{
	struct record_header header;

	if (size < sizeof(header))
		return NULL;
	memcpy(&header, data, sizeof(header));

	const uint8_t *message = data + sizeof(header);
	const size_t message_size = le32toh(header.size);

	if (message_size > size - sizeof(header) ||
	    checksum(message, message_size) != le32toh(header.checksum))
		return NULL;
	return protobuf_c_message_unpack(descriptor, &arena->allocator, message_size, message);
}

bool record_write(int file, const Keeper__Record *record)
{
	uint8_t block[RECORD_SIZE];

	errno = ENOSPC;
	return framed_size(&record->base) <= sizeof(block) &&
	       write_framed(file, 0, &record->base, block);
}

bool outcomes_write(int file, const Keeper__Outcomes *outcomes)
{
	CLEANUP(free_scoped) uint8_t *buffer = malloc(framed_size(&outcomes->base));

	return buffer && write_framed(file, RECORD_SIZE, &outcomes->base, buffer);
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
	if (size == 0)
		return RECORD_EMPTY;

	Keeper__Record *found = unpack_framed(&keeper__record__descriptor, data, size, arena);

	if (!found && arena->exhausted)
		return RECORD_UNREAD;
	if (!found || found->version != KEEPER_VERSION || found->boot_id.len != BOOT_ID_SIZE ||
	    (found->result && !result_is_final(found->result)))
		return RECORD_DAMAGED;
	*record = found;
	return RECORD_VALID;
}

static int open_record(int directory, struct process_name keeper)
{
	return openat(directory, keeper_file_name(keeper, RECORD_SUFFIX).text,
		      O_RDONLY | O_CLOEXEC);
}

enum record_state record_read(int directory, struct process_name keeper, struct arena *arena,
			      Keeper__Record **record)
{
	CLEANUP(close_scoped) int file = open_record(directory, keeper);
	uint8_t block[RECORD_SIZE];
	ssize_t size = file < 0 ? -1 : read(file, block, sizeof(block));

	if (size >= 0)
		return record_parse(block, (size_t)size, arena, record);
	return errno_is_shortage(errno) ? RECORD_UNREAD : RECORD_DAMAGED;
}

bool outcomes_read(int directory, struct process_name keeper, struct arena *arena,
		   Keeper__Outcomes **outcomes)
{
	CLEANUP(close_scoped) int file = open_record(directory, keeper);
	const off_t end = file < 0 ? -1 : lseek(file, 0, SEEK_END);

	*outcomes = NULL;
	if (end <= RECORD_SIZE || end > OUTCOMES_BUDGET)
		return end >= 0 || !errno_is_shortage(errno);

	const size_t size = (size_t)end - RECORD_SIZE;
	CLEANUP(free_scoped) uint8_t *data = malloc(size);

	if (data && pread(file, data, size, RECORD_SIZE) == (ssize_t)size)
		*outcomes = unpack_framed(&keeper__outcomes__descriptor, data, size, arena);
	return data && !arena->exhausted;
}

bool record_is_of(const Keeper__Record *record, const struct boot_id *boot)
{
	return memcmp(record->boot_id.data, boot->text, BOOT_ID_SIZE) == 0;
}
