#include "jobs/model/queue.h"

#include "jobs/model/settings.h"
#include "proto/bytes.h"
#include "tests/runner.h"

enum {
	JOBS = 300
};

static struct job *whose_turn(struct job *jobs, unsigned lanes)
{
	struct job *best = NULL;

	for (struct job *job = jobs; job < jobs + JOBS; job++)
		if (job->state == STATE(QUEUED) && (job_lane(job) & lanes) &&
		    (!best || job->rank < best->rank))
			best = job;
	return best;
}

TEST(jobs_leave_by_priority_then_oldest_first_in_whatever_order_they_were_queued, .rounds = 10)
{
	uint64_t seed = test_setting("VIX_TEST_SEED", 1) + (uint64_t)_i;
	struct queue *queue = queue_new(bytes_of_text("work"), 0);
	struct job_index index = {0};
	struct job jobs[JOBS];

	for (size_t i = 0; i < JOBS; i++) {
		jobs[i] = (struct job){
			.id = i + 1,
			.rank = test_random(&seed, PRIORITY_COUNT),
			.kind = test_random(&seed, 2),
			.verb = test_random(&seed, 2) ? VERB(POST) : VERB(SUBMIT),
		};
		ck_assert(index_add(&index, jobs[i].id, &jobs[i]));
	}
	for (int move = 0; move < 2000; move++) {
		struct job *job = &jobs[test_random(&seed, JOBS)];
		const unsigned lanes = test_random(&seed, ALL_LANES + 1);

		if (job->state == STATE(QUEUED))
			queue_withdraw(queue, job);
		else
			queue_insert(queue, job, &index);
		job->state = job->state == STATE(QUEUED) ? STATE(WAITING) : STATE(QUEUED);
		ck_assert_ptr_eq(queue_first(queue, lanes), whose_turn(jobs, lanes));
	}
	index_release(&index);
	queue_free(queue);
}

TEST(a_queue_name_is_a_plain_word)
{
	struct problem problem;

	ck_assert(queue_name_check("gpu-2_a.b", 9, &problem));
	ck_assert(!queue_name_check("", 0, &problem));
	ck_assert(!queue_name_check("-x", 2, &problem));
	ck_assert(!queue_name_check("a b", 3, &problem));
	ck_assert(!queue_name_check("a\0b", 3, &problem));
	ck_assert(!queue_name_check("\xff", 1, &problem));
}
